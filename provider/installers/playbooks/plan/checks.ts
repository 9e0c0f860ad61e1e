import { removesRole } from "../../../analyze/nodes.ts";
import { present, unique } from "../../../collections.ts";
import { ROLES } from "../../../formats/roles.ts";
import { type ClusterState, reachable } from "../../../model/cluster-state.ts";
import type { Host } from "../../../model/host.ts";
import { listOf, type Problem } from "../../../problem.ts";
import { isControlPlaneOrEtcd, type NodeSpec } from "../../../spec/spec.ts";
import { type Group, GROUPS, hostsIn, inheritedBy } from "../inventory.ts";
import {
  ETCD_CA,
  groupOf,
  isInstalled,
  MASTER_CA,
  MASTER_CONFIG,
  NODE_CONFIG,
  nodeConfigOf,
  NOTHING_SIGNED,
  versionOf,
} from "../layout.ts";
import { localRefusals } from "./aim.ts";
import { storageRefusals } from "./decommission.ts";
import {
  allJoiners,
  hasNodeGroups,
  installedMasters,
  installerOf,
  inventoryOf,
  isIn,
  joinersOf,
  listedAs,
} from "./joiners.ts";
import { nameRefusals } from "./names.ts";
import { groupRefusals, misconfigured } from "./node-groups.ts";

const VERSIONS = ["3.9", "3.10", "3.11"];
// OKD's own certificates are valid from the moment of signing, so a clock that is behind rejects them.
const CLOCK_TOLERANCE = 30_000;
export const WAY_ROUND =
  "add a freshly installed machine under a new name, and then set `state: absent` on the old one";

function layoutRefusals(cluster: ClusterState): Problem[] {
  const known = `kubemend knows OKD ${listOf(VERSIONS)} as openshift-ansible installs them.`;
  const hosts = reachable(cluster).flatMap(({ node, host }) =>
    isInstalled(host) && node.roles.length > 0 && !isIn(cluster, node, "new_nodes") ? host : [],
  );
  const oddityOf = (host: Host): string | undefined => {
    const version = versionOf(host);
    if (!version) return "no origin-node unit with an IMAGE_VERSION in /etc/sysconfig tells its version of OKD.";
    if (!VERSIONS.includes(version)) return `it runs OKD ${version}.`;
    if (version !== "3.9" && !groupOf(host)) return `it runs OKD ${version}, but has no BOOTSTRAP_CONFIG_NAME.`;
    if (!nodeConfigOf(host)?.masterKubeConfig) return `${NODE_CONFIG} cannot be read.`;
    return MASTER_CONFIG in host.files && !host.components["kube-apiserver"]
      ? `${MASTER_CONFIG} cannot be read, or no pod or unit runs the API server with it.`
      : undefined;
  };
  const versions = unique(installedMasters(cluster).flatMap((host) => versionOf(host) ?? []));
  return [
    ...hosts.flatMap((host) => {
      const found = oddityOf(host);
      return found ? { node: host.name, found, remedy: known } : [];
    }),
    ...(versions.length > 1
      ? [{ found: `The masters run OKD ${listOf(versions)}.`, remedy: "Finish the upgrade first." }]
      : []),
  ];
}

function roleChangeRefusals(cluster: ClusterState): Problem[] {
  const recast = reachable(cluster).filter(
    ({ node, host }) =>
      removesRole(cluster, node, "control-plane") ||
      (host.components.kubelet && !node.roles.includes("control-plane") && removesRole(cluster, node, "worker")) ||
      (host.components.kubelet &&
        joinersOf(cluster, "masters").includes(node) &&
        !host.components["kube-apiserver"] &&
        !isIn(cluster, node, "new_masters")),
  );
  return recast.map(({ node }) => ({
    node: node.name,
    found: "an OKD node cannot become a master, or stop being a master or a node, in place.",
    remedy: `Put its roles back, or ${WAY_ROUND}.`,
  }));
}

/** OKD 3.9 signs on whichever member has the CA and what that has signed. Later versions take the first. */
function isEtcdSigner(cluster: ClusterState, host: Host | undefined): boolean {
  const hasCa = host && ETCD_CA.some((path) => path in host.files) && !(NOTHING_SIGNED in (host.notes ?? {}));
  return Boolean(hasCa) && !hasNodeGroups(cluster);
}

/** Where the playbooks sign: as a rule on the first host of the group, once the joiners and the dead are out of it. */
function signerRefusals(cluster: ClusterState, group: Group, files: readonly string[], otherwise: string): Problem[] {
  const { spec, observed } = cluster;
  const nodeOf = (host: string): NodeSpec | undefined => spec.nodes.find((node) => listedAs(cluster, node) === host);
  const isOut = (node: NodeSpec): boolean =>
    joinersOf(cluster, group).includes(node) ||
    (node.absent && !observed.hosts[node.name]?.components[group === "etcd" ? "etcd" : "kubelet"]);
  const listed = hostsIn(inventoryOf(cluster), group).filter((host) => !present([nodeOf(host)]).some(isOut));
  const factsOf = (host = ""): Host | undefined => observed.hosts[nodeOf(host)?.name ?? ""];
  const named = inheritedBy(inventoryOf(cluster), listed[0] ?? "").etcd_ca_host;
  const chosen =
    group === "etcd" &&
    (factsOf(named) ?? listed.map((host) => factsOf(host)).find((host) => isEtcdSigner(cluster, host)));
  const signer = chosen || factsOf(listed[0]);
  if (!signer) {
    const found = `The first working host of [${group}] in the inventory, ${listed[0] ?? "none"}, is no node of this stack that answers.`;
    return [{ found, remedy: "Check that kubemend:inventory names this cluster's inventory." }];
  }
  const lacking = files.filter((path) => !(path in signer.files));
  const holder = Object.values(observed.hosts).find((host) => files.every((path) => path in host.files));
  const found = `${chosen ? "the" : `it is first in [${group}], so the`} playbook signs there, but it lacks ${listOf(lacking)}.`;
  const remedy = `Copy ${group === "etcd" ? "all of /etc/etcd/ca" : "that"} from ${holder?.name ?? `a backup${otherwise}`}.`;
  return lacking.length > 0 ? [{ node: signer.name, found, remedy }] : [];
}

/** A playbook installs every host of a staging group, and approves its certificate requests. */
function strangerRefusals(cluster: ClusterState): Problem[] {
  return GROUPS.flatMap((group) => {
    const expected = cluster.spec.nodes
      .filter(
        (node) =>
          node.absent || joinersOf(cluster, group).includes(node) || (group === "etcd" && node.roles.includes("etcd")),
      )
      .map((node) => listedAs(cluster, node));
    return hostsIn(inventoryOf(cluster), `new_${group}`)
      .filter((host) => !expected.includes(host))
      .map((host) => ({
        found: `The inventory has ${host} in [new_${group}], so the playbook would install it too.`,
        remedy: "Take that line out, or list the host in the stack and power it on.",
      }));
  });
}

function playbookRefusals(cluster: ClusterState): Problem[] {
  const { spec, observed } = cluster;
  const off = spec.nodes.filter((node) => isControlPlaneOrEtcd(node) && observed.noAccess[node.name]?.silent);
  const signs = (group: Group): boolean => joinersOf(cluster, group).length > 0;
  const newCa = ", or make a new CA with playbooks/openshift-etcd/redeploy-ca.yml";
  return [
    ...off.map(({ name }) => ({
      node: name,
      found: "it does not answer, and the playbooks log in to every master and member.",
      remedy: "Bring it back, or set `state: absent` on it.",
    })),
    ...(observed.api
      ? []
      : [{ found: "The playbooks need a working API.", remedy: "Repair the cluster first, without the new nodes." }]),
    ...strangerRefusals(cluster),
    ...localRefusals(cluster),
    ...signerRefusals(cluster, "masters", signs("masters") ? MASTER_CA : [], ""),
    ...(signs("masters") || signs("etcd") ? signerRefusals(cluster, "etcd", ETCD_CA, newCa) : []),
  ];
}

function installerRefusals(cluster: ClusterState): Problem[] {
  const { spec } = cluster;
  const { fault, missing } = installerOf(cluster);
  const joins = allJoiners(cluster).length > 0;
  const leaves = spec.nodes.some(
    (node) =>
      removesRole(cluster, node, "etcd") || (node.absent && ROLES.some((role) => removesRole(cluster, node, role))),
  );
  if (cluster.observed.inventory?.fault || (!joins && !leaves && misconfigured(cluster).length === 0)) return [];
  if (fault) {
    const remedy = "Set kubemend:inventory to PATH on this machine, or to {host: NODE, file: /etc/ansible/hosts}.";
    return [{ found: `This takes openshift-ansible's inventory, but ${fault}.`, remedy }];
  }
  const where = spec.inventory?.host ?? "this machine";
  const remedy = "Ansible runs where the inventory is; kubemend:playbooks names the folder of openshift-ansible there.";
  return [
    ...(missing.length > 0 && (joins || leaves) ? [{ found: `${where} has no ${listOf(missing)}.`, remedy }] : []),
    ...(joins ? playbookRefusals(cluster) : []),
  ];
}

export function refusals(cluster: ClusterState): Problem[] {
  const oddities = layoutRefusals(cluster);
  if (oddities.length > 0) return oddities;
  const unsupported = roleChangeRefusals(cluster);
  return unsupported.length > 0
    ? unsupported
    : [...installerRefusals(cluster), ...storageRefusals(cluster), ...groupRefusals(cluster)];
}

export function joinRefusals(cluster: ClusterState, node: NodeSpec, host: Host): Problem[] {
  if (!allJoiners(cluster).includes(node)) return [];
  const master = installedMasters(cluster).find((one) => one !== host) ?? host;
  const skew = Math.abs(host.clockOffset - master.clockOffset);
  const clock = {
    found: `its clock is ${Math.round(skew / 1000)} s off ${master.name}'s.`,
    remedy: "Have it synchronised first, as with `chronyc makestep`.",
  };
  const name = {
    found: "this cannot be a hostname.",
    remedy: "Use at most 63 lower-case letters, digits, dots and dashes.",
  };
  return [
    ...(skew > CLOCK_TOLERANCE && !node.awaitsCommand ? [clock] : []),
    ...(/^[a-z0-9.-]{1,63}$/.test(node.name) ? nameRefusals(cluster, node) : [name]),
  ].map((problem) => ({ ...problem, node: node.name }));
}

export function warnings(cluster: ClusterState): Problem[] {
  const { kept, leaving, joining } = cluster.membershipPlan;
  if (kept.length + leaving.length !== 1 || joining.length === 0) return [];
  return [
    {
      found: "The playbook adds a member as a voter, so etcd and the API pause until the second one runs.",
      remedy: "If it fails in between, the quorum is lost until that member is started by hand.",
    },
  ];
}
