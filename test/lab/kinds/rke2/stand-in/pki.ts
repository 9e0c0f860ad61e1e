import { execFileSync } from "node:child_process";
import { createHash, generateKeyPairSync, randomBytes, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { isIP } from "node:net";
import { stringify } from "yaml";
import { address, config, listOf, nodeName } from "./config.ts";
import { read, SERVER, TLS, write } from "./host.ts";

const AUTHORITIES = ["server-ca", "client-ca", "etcd/server-ca", "etcd/peer-ca"];
export const ENCRYPTION = `${SERVER}/cred/encryption-config.json`;
export const ADMIN_KUBECONFIG = "/etc/rancher/rke2/rke2.yaml";

/** What all servers share, and a joining one is given. */
export const BOOTSTRAP_FILES = [
  ...AUTHORITIES.flatMap((name) => [`${TLS}/${name}.crt`, `${TLS}/${name}.key`]),
  `${TLS}/service.key`,
  ENCRYPTION,
  `${SERVER}/token`,
  `${SERVER}/agent-token`,
];

export const bootstrapData = () => Object.fromEntries(BOOTSTRAP_FILES.map((path) => [path, read(path)!]));
export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
export const passwordOf = (token = "") => token.trim().replace(/^K10\w+::\w+:/, "");

function newKey() {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  return privateKey.export({ type: "sec1", format: "pem" }) as string;
}

function certify(subject: string, extensions: string[], ...args: string[]) {
  const key = newKey();
  const request = ["req", "-x509", "-new", "-config", "/dev/null", "-key", "/dev/stdin", "-subj", subject, ...args];
  const added = extensions.flatMap((extension) => ["-addext", extension]);
  // openssl cannot open the socket that Node gives a child as its input.
  const command = ["-c", `cat | openssl "$@"`, "sh", ...request, ...added];
  return { key, crt: execFileSync("sh", command, { input: key, encoding: "utf8" }) };
}

export function issue(authority: string, subject: string, names: string[] = []) {
  const alternatives = names.map((name) => `${isIP(name) ? "IP" : "DNS"}:${name}`);
  const extensions = [
    "keyUsage=critical,digitalSignature",
    "extendedKeyUsage=serverAuth,clientAuth",
    ...(names.length > 0 ? [`subjectAltName=${alternatives}`] : []),
  ];
  const signer = ["-CA", `${TLS}/${authority}.crt`, "-CAkey", `${TLS}/${authority}.key`];
  return certify(subject, extensions, "-days", "365", ...signer);
}

export function savePair(stem: string, { crt, key }: { crt: string; key: string }) {
  write(`${stem}.key`, key);
  write(`${stem}.crt`, crt);
}

export const clientOf = (authority: string, stem: string) => ({
  ca: read(`${TLS}/${authority}.crt`),
  cert: read(`${TLS}/${stem}.crt`),
  key: read(`${TLS}/${stem}.key`),
});

/** Makes the CAs and the tokens, unless they are there. */
export function foundPki() {
  if (existsSync(`${SERVER}/token`)) return;
  for (const name of AUTHORITIES) {
    const extensions = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,digitalSignature,keyCertSign"];
    savePair(`${TLS}/${name}`, certify(`/CN=rke2-${name.replace("/", "-")}`, extensions, "-days", "3650"));
  }
  write(`${TLS}/service.key`, newKey());
  const aescbc = { keys: [{ name: "aescbckey", secret: randomBytes(32).toString("base64") }] };
  const resources = [{ resources: ["secrets"], providers: [{ aescbc }, { identity: {} }] }];
  const apiVersion = "apiserver.config.k8s.io/v1";
  write(ENCRYPTION, JSON.stringify({ apiVersion, kind: "EncryptionConfiguration", resources }));
  const prefix = `K10${sha256(read(`${TLS}/server-ca.crt`)!)}::`;
  const token = `${prefix}server:${passwordOf(config.token) || randomBytes(16).toString("hex")}\n`;
  write(`${SERVER}/agent-token`, config["agent-token"] ? `${prefix}node:${config["agent-token"]}\n` : token);
  write(`${SERVER}/token`, token);
}

/** A certificate that is there stays, unless it lacks a name or has under 90 days left. */
function ensureLeaf(stem: string, authority: string, subject: string, names: string[] = []) {
  const pem = read(`${TLS}/${stem}.crt`);
  const old = pem && new X509Certificate(pem);
  const lasts = old && Date.parse(old.validTo) > Date.now() + 90 * 86_400_000;
  if (lasts && names.every((name) => (isIP(name) ? old.checkIP(name) : old.checkHost(name)))) return;
  savePair(`${TLS}/${stem}`, issue(authority, subject, names));
}

export function kubeconfig(cluster: object, user: object) {
  return stringify(
    {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "default", cluster: { server: "https://127.0.0.1:6443", ...cluster } }],
      users: [{ name: "default", user }],
      contexts: [{ name: "default", context: { cluster: "default", user: "default" } }],
      "current-context": "default",
    },
    { lineWidth: 0 },
  );
}

export function ensureServerCertificates() {
  const own = ["localhost", "127.0.0.1", nodeName, address];
  ensureLeaf("etcd/server-client", "etcd/server-ca", "/CN=etcd-server", own);
  ensureLeaf("etcd/peer-server-client", "etcd/peer-ca", "/CN=etcd-peer", own);
  ensureLeaf("etcd/client", "etcd/server-ca", "/CN=etcd-client");
  const served = [...own, "kubernetes", ...listOf(config["tls-san"])];
  ensureLeaf("serving-kube-apiserver", "server-ca", "/CN=kube-apiserver", served);
  ensureLeaf("client-kube-apiserver", "client-ca", "/O=system:masters/CN=system:apiserver");
  for (const [name, subject, path] of [
    ["admin", "/O=system:masters/CN=system:admin", ADMIN_KUBECONFIG],
    ["controller", "/CN=system:kube-controller-manager", `${SERVER}/cred/controller.kubeconfig`],
    ["scheduler", "/CN=system:kube-scheduler", `${SERVER}/cred/scheduler.kubeconfig`],
  ]) {
    ensureLeaf(`client-${name}`, "client-ca", subject);
    const { ca, cert, key } = clientOf("server-ca", `client-${name}`);
    const user = { "client-certificate-data": btoa(cert!), "client-key-data": btoa(key!) };
    write(path, kubeconfig({ "certificate-authority-data": btoa(ca!) }, user));
  }
}

/** What a server hands to a node's kubelet. */
export const kubeletCredentials = (name: string, ip: string) => ({
  serverCa: read(`${TLS}/server-ca.crt`)!,
  clientCa: read(`${TLS}/client-ca.crt`)!,
  client: issue("client-ca", `/O=system:nodes/CN=system:node:${name}`),
  serving: issue("server-ca", `/CN=${name}`, [name, "localhost", "127.0.0.1", ip]),
});
