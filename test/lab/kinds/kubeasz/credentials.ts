// kubeasz signs everything with one CA on the deploy host, and keeps it all there. openssl stands in for its cfssl.
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { stringify } from "yaml";
import { writeTree } from "../../files.ts";
import type { Host } from "../../host.ts";
import { bash, run } from "../../process.ts";
import { CLUSTER_FOLDER, type Plan } from "./plan.ts";

interface Request {
  file: string;
  name: string;
  group?: string;
  hosts?: string[];
}

const SIGN = `
  file=$1; shift
  openssl genrsa -traditional -out "$file-key.pem" 2048
  openssl req -x509 -config /dev/null -key "$file-key.pem" -out "$file.pem" "$@"`;

const extensions = (...all: string[]) => all.flatMap((extension) => ["-addext", extension]);

const AUTHORITY = [
  ["-days", "36500"],
  extensions("keyUsage=critical,keyCertSign,cRLSign", "basicConstraints=critical,CA:TRUE"),
].flat();

const LEAF = [
  ["-days", "18250", "-CA", "ca.pem", "-CAkey", "ca-key.pem"],
  extensions("keyUsage=critical,digitalSignature,keyEncipherment", "extendedKeyUsage=serverAuth,clientAuth"),
  extensions("basicConstraints=critical,CA:FALSE"),
].flat();

async function sign({ deploy }: Plan, { file, name, group = "k8s", hosts = [] }: Request, profile: string[]) {
  const cwd = join(deploy.root, CLUSTER_FOLDER, "ssl");
  const subject = { C: "CN", ST: "HangZhou", L: "XS", O: group, OU: "System" };
  const request = { CN: name, hosts, key: { algo: "rsa", size: 2048 }, names: [subject] };
  await writeTree(cwd, { [`${file}-csr.json`]: `${JSON.stringify(request, null, 2)}\n` });
  const parts = Object.entries({ ...subject, CN: name }).map(([key, value]) => `/${key}=${value}`);
  const names = [...new Set(hosts)].map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`);
  const alternatives = names.length > 0 ? extensions(`subjectAltName=${names}`) : [];
  await run(bash(SIGN, file, "-subj", parts.join(""), ...profile, ...alternatives), { cwd });
}

export async function issueCertificates(plan: Plan) {
  const at = (hosts: Host[]) => ["127.0.0.1", ...hosts.map(({ address }) => address)];
  const services = ["", ".default", ".default.svc", ".default.svc.cluster", ".default.svc.cluster.local"];
  const apiNames = ["198.19.128.1", "k8s.easzlab.io", ...services.map((suffix) => `kubernetes${suffix}`)];
  const leaves: Request[] = [
    { file: "etcd", name: "etcd", hosts: at(plan.members) },
    { file: "kubernetes", name: "kubernetes", hosts: [...at(plan.masters), ...apiNames] },
    { file: "admin", name: "admin", group: "system:masters" },
    { file: "aggregator-proxy", name: "aggregator" },
    { file: "calico", name: "calico" },
    { file: "kube-proxy", name: "system:kube-proxy" },
    ...["kube-scheduler", "kube-controller-manager"].map((file) => ({
      file,
      name: `system:${file}`,
      group: `system:${file}`,
    })),
    ...plan.nodes.map((host) => ({
      file: `${plan.nameOf(host)}-kubelet`,
      name: `system:node:${plan.nameOf(host)}`,
      group: "system:nodes",
      hosts: [...at([host]), plan.nameOf(host)],
    })),
  ];
  await sign(plan, { file: "ca", name: "kubernetes-ca" }, AUTHORITY);
  await Promise.all(leaves.map((leaf) => sign(plan, leaf, LEAF)));
}

/** A file of the deploy host's ssl folder. */
export const issued = ({ deploy }: Plan, file: string) =>
  readFileSync(join(deploy.root, CLUSTER_FOLDER, "ssl", file), "utf8");

export function kubeconfig(plan: Plan, file: string, address: string, user = `system:${file}`) {
  const embedded = (name: string) => btoa(issued(plan, name));
  const cluster = { "certificate-authority-data": embedded("ca.pem"), server: `https://${address}:6443` };
  const keys = { "client-certificate-data": embedded(`${file}.pem`), "client-key-data": embedded(`${file}-key.pem`) };
  const config = {
    apiVersion: "v1",
    clusters: [{ cluster, name: "kubernetes" }],
    contexts: [{ context: { cluster: "kubernetes", user }, name: "default" }],
    "current-context": "default",
    kind: "Config",
    users: [{ name: user, user: keys }],
  };
  return stringify(config, { indentSeq: false, lineWidth: 0 });
}

export function kubeletKubeconfig(plan: Plan, host: Host) {
  const name = plan.nameOf(host);
  return kubeconfig(plan, `${name}-kubelet`, "127.0.0.1", `system:node:${name}`);
}
