import { kubeletServerOf } from "../analyze/host/certificates.ts";
import { type AddressMap, hostOf, isHostAddress, parseAddress } from "../formats/address.ts";
import { authorityIn } from "../formats/certificate.ts";
import type { Change } from "../formats/change.ts";
import { HOSTS_FILE, readHosts } from "../formats/hosts-file.ts";
import type { InventoryEdit } from "../formats/inventory/ansible-types.ts";
import { readInventory } from "../formats/inventory/ansible.ts";
import { inventoryKind } from "../formats/inventory/index.ts";
import { matchesAny } from "../formats/paths.ts";
import type { Role } from "../formats/roles.ts";
import { mastersDisagree } from "../installers/cloning/causes/masters-disagree.ts";
import { settingRejected } from "../installers/cloning/causes/setting-rejected.ts";
import { cloningWith } from "../installers/cloning/index.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { Host } from "../model/host.ts";
import type { InventoryChanges } from "../model/layout.ts";
import type { Probe } from "../model/probe.ts";
import type { Problem } from "../problem.ts";
import { runsKubelet } from "../spec/spec.ts";
import type { Distro } from "./distro.ts";

const CLUSTERS = "/etc/kubeasz/clusters/*";
const INVENTORY = `${CLUSTERS}/hosts`;
const PROGRAMS = "/opt/kube/bin";
const KUBE_LB = "/etc/kube-lb/conf/kube-lb.conf";
const REGISTRY = "easzlab.io.local";
const NAME = "k8s_nodename";
const GROUPS: Record<Role, string> = { etcd: "etcd", "control-plane": "kube_master", worker: "kube_node" };
const NODE_GROUPS = [GROUPS["control-plane"], GROUPS.worker];

/** A deploy host may keep several clusters, each in a folder with its own CA. */
function isOurs({ files }: Probe, path: string, cluster: string): boolean {
  const folder = path.split("/").slice(0, CLUSTERS.split("/").length).join("/");
  return authorityIn(files[`${folder}/ssl/ca.pem`]?.content) === cluster;
}

/** kubeasz would name a moved Node after its new address, so every moved or new one gets its name pinned. */
function inventoryEdits({ nodes, map, joined, left, nodeList }: InventoryChanges): InventoryEdit[] {
  const named = nodes.filter(
    (node) =>
      runsKubelet(node) && (Object.values(map).includes(node.address) || joined.some(({ name }) => name === node.name)),
  );
  const gone = left
    .map(({ role, address }) => ({
      role,
      address: nodeList.some((one) => one.address === address) ? address : (map[address] ?? address),
    }))
    .filter(({ role, address }) => !nodeList.some((one) => one.role === role && one.address === address));
  return [
    ...joined.map(({ role, address }) => ({ op: "add", group: GROUPS[role], host: address }) as const),
    ...gone.map(({ role, address }) => ({ op: "drop", group: GROUPS[role], host: address }) as const),
    ...named.map(
      ({ name, address }) => ({ op: "set", host: address, name: NAME, value: name, groups: NODE_GROUPS }) as const,
    ),
  ];
}

/** Hosts are keyed by address, so only the pinned names tell whether a swap has been applied. */
function mapLeftToApply(content: string, { nodes, map }: InventoryChanges): AddressMap {
  const { groups } = readInventory(content);
  const lines = NODE_GROUPS.flatMap((group) => groups[group] ?? []);
  const moved = nodes.filter((node) => runsKubelet(node) && Object.values(map).includes(node.address));
  const followed = moved.filter(({ name, address }) =>
    lines.some(({ host, variables }) => host === address && variables[NAME] === name),
  );
  return followed.length > 0 && followed.length === moved.length ? {} : map;
}

function followInventory(content: string, nodesNow: InventoryChanges): Change[] {
  if (inventoryKind(content) !== "kubeasz") return [];
  return [
    { kind: "addresses", map: mapLeftToApply(content, nodesNow) },
    { kind: "inventory", edits: inventoryEdits(nodesNow) },
  ];
}

function warnings({ spec, observed, ledger }: ClusterState): Problem[] {
  if (ledger.moves.every(({ finished }) => finished)) return [];
  const isKept = Object.values(observed.hosts).some((host) =>
    Object.keys(host.files).some((path) => matchesAny(path, [INVENTORY]) && isOurs(host, path, ledger.cluster)),
  );
  const unlisted = {
    found: `No listed host has this cluster's folder in /etc/kubeasz/clusters, so a later \`ezctl\` would push the old ${spec.inventory ? "" : "inventory, "}certificates and kubeconfigs from there.`,
    remedy: "List the deploy host, with no roles.",
  };
  const misnamed = spec.nodes.filter(
    (node) => runsKubelet(node) && (parseAddress(node.name) ?? node.address) !== node.address,
  );
  return [
    ...(isKept ? [] : [unlisted]),
    ...misnamed.map(({ name }) => ({
      node: name,
      found:
        "it keeps its name, which takes --node-ip and --kubelet-preferred-address-types. kubeasz's templates have neither.",
      remedy: "After `ezctl` has rewritten the units, run `pulumi up` again.",
    })),
  ];
}

/** Before 3.1 there was no kube-lb: masters dialled their own address, and workers a haproxy from the OS. */
function refusals({ observed }: ClusterState): Problem[] {
  const hosts = Object.values(observed.hosts);
  const dialsMaster = (host: Host): boolean => isHostAddress(hostOf(kubeletServerOf(host)));
  const hasKubeLb = hosts.some(({ files, units }) => KUBE_LB in files || "kube-lb" in units);
  if (hasKubeLb || !hosts.some((host) => host.components["kube-apiserver"] && dialsMaster(host))) return [];
  return [
    {
      found: "This is kubeasz before version 3.1, which kubemend cannot repair: no node has kube-lb.",
      remedy: "`kubemend check`, `status` and `backup` do work on it.",
    },
  ];
}

/** Loose programs under systemd, and certificates that were signed on a deploy host. */
export const kubeasz: Distro = {
  name: "kubeasz",
  installer: cloningWith(warnings, refusals),
  causes: [settingRejected, mastersDisagree],
  detect: ({ files }) =>
    Object.entries(files).some(
      ([path, { content }]) =>
        matchesAny(path, [INVENTORY, "/etc/kubernetes/kubelet.kubeconfig"]) ||
        (path.endsWith(".service") && content.includes(`${PROGRAMS}/`)),
    ),
  // On a deploy host, root's kubeconfig is that of whichever cluster was used last.
  read: ({ components, cluster }) => ({ cluster: components.kubelet ? cluster : undefined }),
  manifests: "/etc/kubernetes/manifests",
  adminKubeconfigs: ["/root/.kube/config", `${CLUSTERS}/kubectl.kubeconfig`],
  kubeletFlagFile: "/etc/systemd/system/kubelet.service",
  installerFiles: ["hosts", "config.yml", "*.kubeconfig", "ssl", "yml"].map((name) => `${CLUSTERS}/${name}`),
  isOurs,
  snapshots: [`${CLUSTERS}/backup/snapshot_*.db`],
  // The host that serves the registry has its name on loopback.
  aliases: ({ files }) =>
    readHosts(files[HOSTS_FILE]?.content ?? "").some(
      ({ address, names }) => !isHostAddress(address) && names.includes(REGISTRY),
    )
      ? [REGISTRY]
      : [],
  follow: (path, nodesNow) =>
    matchesAny(path, [INVENTORY]) ? [{ kind: "inventory", edits: inventoryEdits(nodesNow) }] : [],
  inventory: followInventory,
  hostsBlock: {
    markers: ["### BEGIN KUBEASZ MANAGED BLOCK", "### END KUBEASZ MANAGED BLOCK"],
    copies: [],
    comment: "# generated by kubeasz",
  },
  namesHosts: true,
  systemFiles: ["/etc/systemd/system.conf.d/30-k8s-ulimits.conf", "/etc/modprobe.d/sctp.conf"],
  programFolders: [PROGRAMS, `${PROGRAMS}/containerd-bin`, "/etc/kube-lb/sbin"],
  localBalancer: ({ files }) => KUBE_LB in files,
  addons: [
    { name: "kube-lb", belongsOn: runsKubelet, files: ["/etc/kube-lb/conf"], folders: ["/etc/kube-lb/logs"] },
    {
      name: "kube-proxy",
      belongsOn: runsKubelet,
      files: ["/etc/kubernetes/kube-proxy.kubeconfig", "/var/lib/kube-proxy/*.yaml"],
      personal: true,
    },
    { name: "Calico's client", belongsOn: runsKubelet, files: ["/etc/calico/calicoctl.cfg", "/etc/calico/ssl"] },
  ],
  storedConfiguration: [],
  marks: () => ({
    masterLabels: ["kubernetes.io/role=master"],
    masterTaints: [],
    workerLabels: ["kubernetes.io/role=node"],
    cordons: true,
  }),
};
