import { openMoves } from "../analyze/addresses/moves.ts";
import { parseAddress } from "../formats/address.ts";
import type { Change } from "../formats/change.ts";
import { HOSTS_FILE } from "../formats/hosts-file.ts";
import { inventoryKind } from "../formats/inventory/index.ts";
import { readKubeKeyConfig } from "../formats/inventory/kubekey.ts";
import { cloningWith } from "../installers/cloning/index.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { InventoryChanges } from "../model/layout.ts";
import type { Problem } from "../problem.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import type { Distro } from "./distro.ts";
import { kubeadm, kubeletDialsLoopback } from "./kubeadm.ts";

const SCRIPTS = "/usr/local/bin/kube-scripts";
const UNITS = "/etc/systemd/system";
const ETCD_PKI = "/etc/ssl/etcd/ssl";
const HOSTS_BEGIN = "# kubekey hosts BEGIN";

const isMaster = ({ roles }: NodeSpec): boolean => roles.includes("control-plane");

function followConfig(content: string, { nodes, map }: InventoryChanges): Change[] {
  if (inventoryKind(content) !== "kubekey") return [];
  const { address = "" } = readKubeKeyConfig(content).controlPlaneEndpoint;
  const edit = {
    hosts: nodes.filter(({ absent }) => !absent).map(({ name, address, roles }) => ({ name, address, roles })),
    drop: nodes.filter(({ absent }) => absent).map(({ name }) => name),
    endpointAddress: map[parseAddress(address) ?? ""],
  };
  return [{ kind: "kubekey-config", edit }];
}

function warnings({ spec, ledger }: ClusterState): Problem[] {
  const open = openMoves(ledger);
  const unnamed = {
    found: "KubeKey's config-sample.yaml will be out of date, and a later `kk` would bring the old hosts back.",
    remedy: "Name it under kubemend:inventory to keep it true.",
  };
  const cached = {
    found: "`kk` keeps certificates with the old addresses in kubekey/pki/etcd, in the folder where it ran.",
    remedy: "Move that folder aside before you run it again.",
  };
  return [
    ...(open.length > 0 && !spec.inventory ? [unnamed] : []),
    ...(open.some(({ map }) => Object.keys(map).length > 0) ? [cached] : []),
  ];
}

/** kubeadm, with loose programs, and by default with an etcd of its own under systemd. */
export const kubekey: Distro = {
  ...kubeadm,
  name: "KubeKey",
  wraps: kubeadm.name,
  installer: cloningWith(warnings),
  detect: ({ files }) =>
    `${SCRIPTS}/initOS.sh` in files ||
    Boolean(files[HOSTS_FILE]?.content.includes(HOSTS_BEGIN)) ||
    "/etc/kubekey/haproxy/haproxy.cfg" in files,
  unnamedFiles: { ...kubeadm.unnamedFiles, etcd: [ETCD_PKI], "kube-apiserver": [ETCD_PKI] },
  snapshots: ["/var/backups/kube_etcd/*/snapshot.db"],
  personalFiles: (name) =>
    ["member", "admin", "node"].flatMap((use) => ["", "-key"].map((part) => `${ETCD_PKI}/${use}-${name}${part}.pem`)),
  hostsBlock: { markers: [HOSTS_BEGIN, "# kubekey hosts END"], copies: [`${SCRIPTS}/initOS.sh`] },
  systemFiles: ["/etc/sysctl.conf"],
  localBalancer: kubeletDialsLoopback,
  addons: [
    { name: "KubeKey's script", belongsOn: ({ roles }) => roles.length > 0, files: [`${SCRIPTS}/initOS.sh`] },
    {
      name: "etcd's backup timer",
      belongsOn: ({ roles }) => roles.includes("etcd"),
      files: [`${UNITS}/backup-etcd.timer`, `${UNITS}/backup-etcd.service`, `${SCRIPTS}/etcd-backup.sh`],
      timers: ["backup-etcd.timer"],
      personal: true,
    },
    {
      name: "the certificates' timer",
      belongsOn: isMaster,
      files: [`${UNITS}/k8s-certs-renew.timer`, `${UNITS}/k8s-certs-renew.service`, `${SCRIPTS}/k8s-certs-renew.sh`],
      timers: ["k8s-certs-renew.timer"],
    },
    { name: "root's kubeconfig", belongsOn: isMaster, files: ["/root/.kube/config"] },
    {
      name: "haproxy",
      belongsOn: (node) => runsKubelet(node) && !isMaster(node),
      files: ["/etc/kubekey/haproxy/haproxy.cfg", `${kubeadm.manifests}/haproxy.yaml`],
    },
  ],
  inventory: followConfig,
  marks: (version) => ({ ...kubeadm.marks(version), workerLabels: ["node-role.kubernetes.io/worker"] }),
};
