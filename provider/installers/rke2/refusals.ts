import { readSettings } from "../../formats/settings.ts";
import { atLeast } from "../../formats/version.ts";
import { type ClusterState, nodesOf } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import { type Check, failures, listOf, type Problem } from "../../problem.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import {
  argumentsOf,
  configFiles,
  configOf,
  isOn,
  runningAs,
  settingOf,
  startOf,
  unitForRoles,
  unitOf,
} from "./config.ts";
import { tokenFor } from "./inherit.ts";
import { ADMIN_KUBECONFIG, CONFIG, DATA, DB, DROP_INS, SCRATCH_MARK, TOKEN, TOMBSTONE } from "./paths.ts";
import { kernelLacks, lacksEtcdUser, versionFault, versionOf } from "./probe.ts";
import { hasSavedToken, sourceNodeFor } from "./setup.ts";

const [OLDEST, NEWEST] = [25, 36];
const CLOCK_TOLERANCE = 5 * 60_000;

/** Settings that change where things are, each with the one value that does not. */
const LAYOUT: Readonly<Record<string, string>> = {
  config: CONFIG,
  "data-dir": DATA,
  "write-kubeconfig": ADMIN_KUBECONFIG,
  "datastore-endpoint": "",
  "cluster-reset-restore-path": "",
};
const LAYOUT_SWITCHES = [
  "cluster-reset",
  "with-node-id",
  "disable-etcd",
  "disable-apiserver",
  "disable-controller-manager",
  "disable-scheduler",
];

/** RKE2 lets no server join that differs in these. */
const CRITICAL = ["cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "agent-token"];

function isKnown(version: string): boolean {
  return /^v1\.\d+\.\d+\+rke2r\d+$/.test(version) && atLeast(version, 1, OLDEST) && !atLeast(version, 1, NEWEST + 1);
}

function layoutChecks({ membershipPlan }: ClusterState, node: NodeSpec, host: Host): Check[] {
  const version = versionOf(host);
  const etcdFlags = argumentsOf(host, "etcd-arg");
  const unusual = [
    ...Object.keys(LAYOUT).filter((name) => !["", LAYOUT[name]].includes(settingOf(host, name).replace(/\/$/, ""))),
    ...LAYOUT_SWITCHES.filter((name) => isOn(host, name)),
    ...etcdFlags.filter((flag) => ["data-dir", "wal-dir"].includes(flag)).map((flag) => `etcd's ${flag}`),
  ];
  const broken = configFiles(host).filter((path) => !readSettings(host.files[path]?.content ?? ""));
  const byHand = "Repair this cluster as RKE2's manual says.";
  const isInstalled = host.components.kubelet && !node.absent;
  return [
    [version && !isKnown(version), `kubemend does not know RKE2 ${version}, only 1.${OLDEST} to 1.${NEWEST}.`, byHand],
    [
      versionFault(host) && !node.absent,
      `RKE2 does not tell its version (${versionFault(host)}).`,
      "Have `rke2 --version` work there.",
    ],
    [
      isInstalled && !version && !versionFault(host),
      "the rke2 program is gone.",
      "Install the version that the other nodes have.",
    ],
    [
      isInstalled && version && !host.units[unitOf(host)],
      `systemd shows no unit ${unitOf(host)}, so its settings cannot be told.`,
      `See \`systemctl status ${unitOf(host)}\`: it may be masked, or systemd may not answer.`,
    ],
    [
      `${DB}/${SCRATCH_MARK}` in host.files,
      `a reset has its scratch folder mounted over ${DB}.`,
      `Wait until no \`rke2 server --cluster-reset\` runs there. If the folder is mounted still, run \`umount ${DB}\`.`,
    ],
    [
      etcdFlags.includes("force-new-cluster") && !node.absent,
      "its etcd-arg has force-new-cluster, so every start would drop the other members.",
      "Take that out, and restart rke2-server.",
    ],
    [unusual.length > 0, `kubemend does not know the layout that RKE2 has with ${listOf(unusual)}.`, byHand],
    [
      broken.length > 0,
      `${listOf(broken)} cannot be read as RKE2's settings.`,
      "Correct its YAML, and save it as UTF-8 with LF or CRLF endings; a tab in the indentation is the usual cause.",
    ],
    [
      startOf(host).command.length > 2,
      `its unit ${unitOf(host)} passes flags to RKE2, which would win over what kubemend writes.`,
      `Move them to ${CONFIG}.`,
    ],
    [
      `${DROP_INS}/50-rancher.yaml` in host.files,
      "Rancher manages it, and would undo what kubemend writes.",
      "Repair the cluster through Rancher.",
    ],
    [
      TOMBSTONE in host.files && [membershipPlan.newCluster?.node, ...nodesOf(membershipPlan.kept)].includes(node),
      `it is an etcd member, but ${TOMBSTONE} would make RKE2 drop its data at the next start.`,
      "Delete that file.",
    ],
  ];
}

export function layoutRefusals(cluster: ClusterState): Problem[] {
  return cluster.spec.nodes.flatMap((node) => {
    const host = cluster.observed.hosts[node.name];
    return host && (node.absent || runsKubelet(node)) ? failures(node.name, layoutChecks(cluster, node, host)) : [];
  });
}

function blankChecks(cluster: ClusterState, node: NodeSpec, host: Host, sourceNode: Host): Check[] {
  const [own, wanted] = [versionOf(host), versionOf(sourceNode)];
  const isServer = unitForRoles(node) === "rke2-server";
  const differing = CRITICAL.filter(
    (name) => isServer && name in configOf(host) && settingOf(host, name) !== settingOf(sourceNode, name),
  );
  const skew = Math.abs(host.clockOffset - sourceNode.clockOffset);
  return [
    [
      (wanted && own !== wanted && !versionFault(host)) || !host.units[unitForRoles(node)],
      own && own !== wanted
        ? `it has RKE2 ${own}, but ${sourceNode.name} has ${wanted}.`
        : `${unitForRoles(node)} is not installed.`,
      `Install RKE2 ${wanted ?? "at the other nodes' version"}, and do not start it.`,
    ],
    [
      differing.length > 0,
      `its ${listOf(differing)} must be the same as ${sourceNode.name}'s.`,
      "Take that out of its settings, and it is copied.",
    ],
    [
      sourceNode === cluster.observed.hosts[sourceNode.name] && skew > CLOCK_TOLERANCE,
      `its clock is ${Math.round(skew / 60_000)} minutes off ${sourceNode.name}'s.`,
      "Set its clock.",
    ],
  ];
}

/** Without these, RKE2 or its kubelet ends at once. A blank host has its own settings and, for the rest, a server's. */
function hardeningChecks(node: NodeSpec, host: Host, sourceNode?: Host): Check[] {
  const having = (name: string): Host => (name in configOf(host) ? host : (sourceNode ?? host));
  const profile = settingOf(having("profile"), "profile");
  const isCis = profile.startsWith("cis");
  const protects = isCis || isOn(having("protect-kernel-defaults"), "protect-kernel-defaults");
  return [
    [
      protects && kernelLacks(host).length > 0,
      `with ${isCis ? `the profile ${profile}` : "protect-kernel-defaults"}, RKE2 does not start without the kernel parameters ${listOf(kernelLacks(host))}.`,
      "Copy RKE2's rke2-cis-sysctl.conf to /etc/sysctl.d, and run `sysctl --system`.",
    ],
    [
      profile && unitForRoles(node) === "rke2-server" && lacksEtcdUser(host),
      `with the profile ${profile}, a server does not start without a user and a group named etcd.`,
      "Run `useradd -r -M -U -s /sbin/nologin etcd`.",
    ],
  ];
}

export function joinRefusals(cluster: ClusterState, node: NodeSpec, host: Host): Problem[] {
  if (!runsKubelet(node)) return [];
  const sourceNode = sourceNodeFor(cluster, node);
  const isBlank = !host.components.kubelet;
  const joins = isBlank || cluster.membershipPlan.joining.includes(node);
  const starts = joins || host.startedAt.kubelet === undefined || cluster.membershipPlan.newCluster?.node === node;
  const future = runningAs(host, unitForRoles(node));
  return failures(node.name, [
    [
      !isBlank && unitOf(host) !== unitForRoles(node),
      `it runs ${unitOf(host)}, but its roles call for ${unitForRoles(node)}.`,
      "To change that, remove it with `state: absent`, then list it with its new roles.",
    ],
    [
      joins && !hasSavedToken(cluster) && !(sourceNode && tokenFor(sourceNode, unitForRoles(node))),
      `it needs the cluster's token, but no other server that answers has ${TOKEN}.`,
      "Bring a server back, or restore a snapshot: a file from `kubemend backup` holds the token, and for one of RKE2's own, run `pulumi config set --secret kubemend:token`.",
    ],
    ...(isBlank && !node.awaitsCommand ? blankChecks(cluster, node, future, sourceNode ?? future) : []),
    ...(starts && !node.awaitsCommand ? hardeningChecks(node, future, isBlank ? sourceNode : undefined) : []),
  ]);
}
