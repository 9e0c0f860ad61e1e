// What all masters, and all etcd hosts, must have alike. Keys are compared here, and nothing of them leaves this file.
import { createPublicKey } from "node:crypto";
import { commonest, present, unique, uniqueBy } from "../collections.ts";
import { authorityIn, certificateBlocksIn, usualKeyPaths } from "../formats/certificate.ts";
import { encryptionMeaning } from "../formats/encryption.ts";
import { fieldsOf } from "../formats/fields.ts";
import { pathOnHost, readStaticPod } from "../formats/static-pod.ts";
import type { ComponentName } from "../model/component.ts";
import type { Host } from "../model/host.ts";
import { listOf } from "../problem.ts";

/** Hosts differ in something that they must share. */
export interface Disagreement {
  readonly what: string;
  readonly component: ComponentName;
  /** By host, the file that holds it. An API server that encrypts nothing has none. */
  readonly paths: Readonly<Record<string, string | undefined>>;
  /** The hosts that have what more than half have. There may be none. */
  readonly majority: readonly string[];
  /** All the others. */
  readonly odd: readonly string[];
  /** By host, what its own files show to be wrong with it. */
  readonly faults: Readonly<Record<string, string>>;
}

/** What one host has. Without `meaning`, the file is not there to be read. */
interface Reading {
  readonly path?: string;
  readonly meaning?: string;
  readonly fault?: string;
}

/** A host that need not have the thing gives no reading. */
type Reader = (host: Host, component: ComponentName, all: readonly Host[]) => Reading | undefined;

/** The public halves of a file's keys, whether it has them as private keys, public keys or certificates. */
function publicKeysIn(content = ""): string[] {
  return (content.match(/-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----/g) ?? []).flatMap((block) => {
    try {
      return createPublicKey(block).export({ type: "spki", format: "der" }).toString("base64");
    } catch {
      // An EC key's parameters stand in a block of their own.
      return [];
    }
  });
}

const asSet = (items: readonly string[]): string => unique(items).sort().join();

function pathIn(host: Host, component: ComponentName, flag: string): string | undefined {
  return host.components[component]?.flags[flag] || undefined;
}

function reading(host: Host, path: string, analyze: (content: string) => string): Reading {
  const file = host.files[path];
  return file ? { path, meaning: analyze(file.content) } : { path, fault: `${path} is missing or was not read` };
}

function authorities(flag: string): Reader {
  return (host, component) => {
    const path = pathIn(host, component, flag);
    const ids = (content: string): string => asSet(present(certificateBlocksIn(content).map(authorityIn)));
    return path === undefined ? undefined : reading(host, path, ids);
  };
}

/** Many clusters keep a CA's key on one host or on none, so only a key that is there counts. */
function authorityKey(flag: string, keyFlag = ""): Reader {
  return (host, component) => {
    const certificate = pathIn(host, component, flag) ?? "";
    const candidates = [pathIn(host, component, keyFlag) ?? usualKeyPaths(certificate)].flat();
    const path = candidates.find((one) => publicKeysIn(host.files[one]?.content).length > 0);
    const [key] = publicKeysIn(host.files[path ?? ""]?.content);
    if (!key || !host.files[certificate]) return undefined;
    // A bundle may hold several CAs, and the key of any will do.
    return publicKeysIn(host.files[certificate].content).includes(key)
      ? { path, meaning: "fits" }
      : { path, meaning: key, fault: `${path} is not the key of ${certificate}` };
  };
}

/** The flag may be given several times, and then every file counts. */
function tokenKeyFiles(host: Host): string[] {
  const flag = "service-account-key-file";
  const named = (host.components["kube-apiserver"]?.definition ?? []).flatMap((path) => {
    const content = host.files[path]?.content ?? "";
    const pod = readStaticPod(content);
    return fieldsOf(content)
      .flatMap(({ name, text }) => (name === `--${flag}` && /\/[^\s"'\\\]]+/.exec(text)?.[0].split(",")) || [])
      .flatMap((one) => (one ? [pod ? pathOnHost(pod, one) : one] : []));
  });
  return unique([...present([pathIn(host, "kube-apiserver", flag)]), ...named]);
}

/** Nothing, unless every one of those files was read. */
function acceptedKeys(host: Host): string[] | undefined {
  const files = tokenKeyFiles(host).map((path) => host.files[path]);
  return files.length > 0 && files.every(Boolean) ? files.flatMap((file) => publicKeysIn(file?.content)) : undefined;
}

const tokenKeys: Reader = (host) => {
  const [path] = tokenKeyFiles(host);
  const accepted = acceptedKeys(host);
  if (accepted) return { path, meaning: asSet(accepted) };
  return path && !host.files[path] ? reading(host, path, String) : undefined;
};

/** In the middle of a rotation masters sign with different keys, which does no harm while each accepts them all. */
function signingKey(flag: string): Reader {
  return (host, component, all) => {
    const path = pathIn(host, component, flag);
    if (path === undefined) return undefined;
    const { meaning: key, fault } = reading(host, path, (content) => publicKeysIn(content)[0] ?? "");
    if (key === undefined) return { path, fault };
    if (acceptedKeys(host)?.includes(key) === false)
      return { path, meaning: key, fault: `${path} is not the key of ${tokenKeyFiles(host).join(" or ")}` };
    const accepts = present(all.map(acceptedKeys));
    return { path, meaning: accepts.length > 0 && accepts.every((keys) => keys.includes(key)) ? "accepted" : key };
  };
}

const encryption: Reader = (host, component) => {
  const flag = "encryption-provider-config";
  const path = pathIn(host, component, flag) ?? pathIn(host, component, `experimental-${flag}`);
  return path === undefined ? { meaning: "" } : reading(host, path, encryptionMeaning);
};

export const ENCRYPTION = "the settings for encryption at rest";

const SHARED: readonly (readonly [what: string, component: ComponentName, read: Reader])[] = [
  ["the cluster's CA", "kube-apiserver", authorities("client-ca-file")],
  ["the cluster's CA", "kube-controller-manager", authorities("root-ca-file")],
  ["the CA that signs requests", "kube-controller-manager", authorities("cluster-signing-cert-file")],
  ["the kubelets' CA", "kube-apiserver", authorities("kubelet-certificate-authority")],
  ["the front proxy's CA", "kube-apiserver", authorities("requestheader-client-ca-file")],
  ["etcd's CA", "etcd", authorities("trusted-ca-file")],
  ["etcd's CA", "etcd", authorities("peer-trusted-ca-file")],
  ["etcd's CA", "kube-apiserver", authorities("etcd-cafile")],
  ["the key of the cluster's CA", "kube-apiserver", authorityKey("client-ca-file")],
  [
    "the key of the CA that signs requests",
    "kube-controller-manager",
    authorityKey("cluster-signing-cert-file", "cluster-signing-key-file"),
  ],
  ["the key of the front proxy's CA", "kube-apiserver", authorityKey("requestheader-client-ca-file")],
  ["the key of etcd's CA", "etcd", authorityKey("trusted-ca-file")],
  ["the key of etcd's CA", "etcd", authorityKey("peer-trusted-ca-file")],
  ["the key of etcd's CA", "kube-apiserver", authorityKey("etcd-cafile")],
  ["the key that signs service accounts' tokens", "kube-apiserver", signingKey("service-account-signing-key-file")],
  [
    "the key that signs service accounts' tokens",
    "kube-controller-manager",
    signingKey("service-account-private-key-file"),
  ],
  ["the keys that verify service accounts' tokens", "kube-apiserver", tokenKeys],
  [ENCRYPTION, "kube-apiserver", encryption],
];

function compare(hosts: readonly Host[], [what, component, read]: (typeof SHARED)[number]): Disagreement[] {
  const readings = hosts.flatMap((host) => {
    const found = host.components[component] && read(host, component, hosts);
    return found ? [{ ...found, name: host.name }] : [];
  });
  const voters = readings.filter(({ meaning }) => meaning !== undefined);
  // A file that no host shows is one that kubemend does not read, such as the system's CAs.
  if (voters.length === 0) return [];
  const [usual] = commonest(voters.map(({ meaning }) => meaning));
  const sound = voters.filter(({ meaning, fault }) => meaning === usual && !fault).map(({ name }) => name);
  // That a file cannot be read does not show that it should not be there.
  const contested = voters.some(({ path }) => path) ? voters : readings;
  const majority = sound.length * 2 > contested.length ? sound : [];
  const odd = readings.map(({ name }) => name).filter((name) => !majority.includes(name));
  const paths = Object.fromEntries(readings.map(({ name, path }) => [name, path]));
  const faults = Object.fromEntries(readings.flatMap(({ name, fault }) => (fault ? [[name, fault]] : [])));
  return odd.length > 0 ? [{ what, component, paths, majority, odd, faults }] : [];
}

/** One file may show up several times, once for each component that reads it. */
export function disagreementsAmong(hosts: readonly Host[]): Disagreement[] {
  return SHARED.flatMap((item) => compare(hosts, item));
}

export function describeDisagreement({ what, paths, majority, odd, faults }: Disagreement): string {
  const files = unique(present(Object.values(paths)));
  const without = Object.keys(paths).filter((name) => !paths[name]);
  const subject = `${what} (${[files.join(", "), ...(without.length > 0 ? [`none on ${listOf(without)}`] : [])].join("; ")})`;
  const evidence = Object.entries(faults).map(([name, fault]) => ` On ${name}, ${fault}.`);
  const verdict =
    majority.length > 0
      ? `${listOf(odd)} ${odd.length > 1 ? "differ" : "differs"} from ${listOf(majority)} in ${subject}.`
      : Object.keys(faults).length === odd.length
        ? `No host is sound in ${subject}.`
        : `${listOf(odd)} differ in ${subject}, and there is no majority.`;
  return verdict + evidence.join("");
}

/** Each file once, whichever components read it. */
export function distinctDisagreements(disagreements: readonly Disagreement[]): Disagreement[] {
  return uniqueBy(disagreements, ({ paths, odd }) => JSON.stringify([unique(Object.values(paths)), odd]));
}

export function describeDisagreements(disagreements: readonly Disagreement[]): string[] {
  return distinctDisagreements(disagreements).map(describeDisagreement);
}
