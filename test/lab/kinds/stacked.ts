import { randomBytes } from "node:crypto";
import { stringify } from "yaml";
import type { Cluster } from "../cluster.ts";
import { lines } from "../files.ts";
import type { Host } from "../host.ts";
import type { Release } from "../release.ts";
import type { Kind } from "./kind.ts";
import { installWithKubeadm, KUBEADM_LAYOUT, speaksV1beta4 } from "./kubeadm.ts";

const ENCRYPTION = "/etc/kubernetes/enc/encryption.yaml";
const AUDIT_POLICY = "/etc/kubernetes/audit-policy.yaml";

async function startHaproxy(balancer: Host, masters: Host[]) {
  const configuration = lines(
    ["defaults", "  mode tcp", "  timeout connect 2s", "  timeout client 1h", "  timeout server 1h"],
    ["listen apiserver", "  bind *:6443"],
    masters.map(({ name, address }) => `  server ${name} ${address}:6443 check inter 1s`),
  );
  await balancer.writeFile("/etc/haproxy/haproxy.cfg", configuration);
  await balancer.run("systemctl enable --now haproxy");
}

/** Writes files that the API servers mount but kubeadm does not copy, and returns the settings that use them. */
async function encryptAndAudit(masters: Host[], release: Release) {
  const aescbc = { keys: [{ name: "first", secret: randomBytes(32).toString("base64") }] };
  const encryption = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["secrets"], providers: [{ aescbc }, { identity: {} }] }],
  };
  const policy = {
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    rules: [{ level: "Metadata", verbs: ["delete"], resources: [{ group: "", resources: ["nodes"] }] }],
  };
  for (const master of masters) {
    await master.writeFile(ENCRYPTION, stringify(encryption));
    await master.writeFile(AUDIT_POLICY, stringify(policy));
    await master.run(`chmod 600 ${ENCRYPTION}`);
  }

  const flags = {
    "encryption-provider-config": ENCRYPTION,
    "audit-policy-file": AUDIT_POLICY,
    "audit-log-path": "/var/log/kubernetes/audit/audit.log",
  };
  const volume = (name: string, path: string, pathType: string, readOnly: boolean) => ({
    name,
    hostPath: path,
    mountPath: path,
    pathType,
    readOnly,
  });
  return {
    extraArgs: speaksV1beta4(release) ? Object.entries(flags).map(([name, value]) => ({ name, value })) : flags,
    extraVolumes: [
      volume("encryption", "/etc/kubernetes/enc", "DirectoryOrCreate", true),
      volume("audit-policy", AUDIT_POLICY, "File", true),
      volume("audit-log", "/var/log/kubernetes/audit", "DirectoryOrCreate", false),
    ],
  };
}

async function installBehindHaproxy(cluster: Cluster, release: Release) {
  const balancer = cluster.host("lb");
  const masters = cluster.kind.hosts.filter((plan) => plan.master).map((plan) => cluster.host(plan.name));
  await startHaproxy(balancer, masters);
  const apiServer = await encryptAndAudit(masters, release);
  await installWithKubeadm(cluster, release, { controlPlaneEndpoint: `${balancer.address}:6443`, apiServer });
}

const stacked = { layout: KUBEADM_LAYOUT, sources: ["kinds/kubeadm.ts", "kinds/stacked.ts"] };

export const ha: Kind = {
  ...stacked,
  name: "ha",
  hosts: [
    { name: "m1", address: "198.18.1.1", master: true, member: true },
    { name: "m2", address: "198.18.1.2", master: true, member: true, nodeIp: true },
    { name: "m3", address: "198.18.1.3", master: true, member: true },
    { name: "w1", address: "198.18.1.21" },
    { name: "lb", address: "198.18.1.10", plain: true },
  ],
  install: installBehindHaproxy,
};

export const old: Kind = { ...ha, name: "old", versions: { kubernetes: "1.17.5", debianEtcd: true } };

export const previous: Kind = { ...ha, name: "previous", versions: { kubernetes: "1.33.4" } };

/** Has addresses of its own, so that its master also works as a stranger in another lab. */
export const lone: Kind = {
  ...stacked,
  name: "lone",
  hosts: [
    { name: "m1", address: "198.18.3.1", master: true, member: true },
    { name: "w1", address: "198.18.3.21", nodeIp: true },
  ],
  install: installWithKubeadm,
};
