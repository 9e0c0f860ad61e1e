import { hasStaleUrl } from "./etcd-stages.ts";
import { isConfiguredIn } from "./endpoint.ts";
import { readStaticPod } from "../formats/static-pod.ts";
import { readKubeconfig } from "../formats/kubeconfig.ts";
import { COMPONENTS } from "../survey/facts.ts";
import { unique } from "../collections.ts";
import { hostOf, isHostAddress } from "../formats/address.ts";
import type { Problem } from "../problem.ts";
import { isCore, type NodeSpec, withRole } from "../spec/spec.ts";
import { joinRefusals } from "./blank-host.ts";
import { needsDrain } from "./departures.ts";
import { listOf } from "./describe.ts";
import { daysLeft, EXPIRY_WARNING_DAYS } from "./file-changes.ts";
import { lastKeyRefusals, signingRefusals } from "./keys.ts";
import { isUndecidable } from "./pending.ts";
import { componentsOf, placesOf } from "./places.ts";
import { pausesOnRestart, toleratedFailures } from "./quorum.ts";
import { namesOf, nodesOf } from "./recovery.ts";
import { gains, loses, nodeObject, reachable, type Situation } from "./situation.ts";
import type { Step } from "./step.ts";

const MEBIBYTE = 1024 * 1024;

/** A master that is silent at an address it never had is more likely mistyped than off. */
export function accessProblems({ spec, facts, believed }: Situation): { refusals: Problem[]; warnings: Problem[] } {
  const failures = spec.nodes.flatMap((node) => {
    const failure = facts.noAccess[node.name];
    const atKnownAddress = believed[node.name]?.length === 1 && believed[node.name]?.[0] === node.address;
    const bearable = failure?.silent && (!isCore(node) || atKnownAddress);
    return failure && !node.absent ? [{ problem: failure.problem, bearable }] : [];
  });
  const pending = "It stays pending, and catches up in a later `up`.";
  return {
    refusals: failures.filter(({ bearable }) => !bearable).map(({ problem }) => problem),
    warnings: failures
      .filter(({ bearable }) => bearable)
      .map(({ problem }) => ({ ...problem, found: `${problem.found} ${pending}` })),
  };
}

function unlistedNodes({ spec, facts }: Situation, masters: boolean): Problem[] {
  return (facts.api?.nodes ?? [])
    .filter(({ name, master }) => master === masters && !spec.nodes.some((node) => node.name === name))
    .map(({ name }) => ({
      node: name,
      found: `this ${masters ? "master" : "worker"} is in the cluster, but not in the stack.`,
      remedy: "List it; to remove it, list it with `state: absent`.",
    }));
}

function roleRefusals(situation: Situation): Problem[] {
  const { spec, facts } = situation;
  const dialled = Object.values(facts.hosts).flatMap(
    ({ components }) => components["kube-apiserver"]?.flags["etcd-servers"]?.split(",") ?? [],
  );
  const stacked =
    dialled.length > 0 &&
    dialled.every((url) => !isHostAddress(hostOf(url))) &&
    Object.values(facts.hosts).some(({ components }) => components.etcd?.image);
  const lacking = (["etcd", "control-plane"] as const).filter((role) => withRole(spec, role).length === 0);
  const perNode = (node: NodeSpec): Problem[] => {
    if (
      !node.absent &&
      node.address &&
      node.roles.length === 0 &&
      (nodeObject(situation, node.name) ?? loses(situation, node, "etcd"))
    ) {
      return [
        {
          node: node.name,
          found: "it is part of the cluster, but has no roles.",
          remedy: "Give its roles; to remove it, set `state: absent`.",
        },
      ];
    }
    return stacked && node.roles.includes("etcd") !== node.roles.includes("control-plane")
      ? [
          {
            node: node.name,
            found: "in this cluster each master runs its own etcd.",
            remedy: "Give it both etcd and control-plane, or neither.",
          },
        ]
      : [];
  };
  return [
    ...lacking.map((role) => ({ found: `No node has the role ${role}.`, remedy: "A cluster needs at least one." })),
    ...spec.nodes.flatMap(perNode),
  ];
}

function endpointRefusals(situation: Situation): Problem[] {
  const { spec, endpoint = "", recorded } = situation;
  const address = hostOf(endpoint);
  const owner = spec.nodes.find((node) => !node.absent && node.address === address);
  const former = spec.nodes.find(
    (node) =>
      loses(situation, node, "control-plane") &&
      [
        node.address,
        recorded.nodes[node.name]?.address,
        ...(nodeObject(situation, node.name)?.addresses ?? []),
      ].includes(address),
  );
  if (former && !owner?.roles.includes("control-plane")) {
    return [
      {
        node: former.name,
        found: `it is to leave, but clients dial it at ${endpoint}.`,
        remedy: "Set kubemend:endpoint to a balancer, or to a master that stays.",
      },
    ];
  }
  const added = withRole(spec, "control-plane").filter(
    (node) => gains(situation, node, "control-plane") && !situation.membership.seats.some((seat) => seat.node === node),
  );
  const isLone =
    situation.membership.seats.length === 1 && owner?.roles.includes("control-plane") && !situation.course.refound;
  if (added.length === 0 || spec.endpoint || !isLone) return [];
  return [
    {
      node: namesOf(added),
      found: `more masters need an endpoint, and clients dial ${owner?.name} itself.`,
      remedy: "Set kubemend:endpoint to a balancer or VIP in front of the masters.",
    },
  ];
}

function inheritedAddresses({ spec, facts, distro, believed }: Situation): Problem[] {
  const masters = withRole(spec, "control-plane");
  return distro.perHostSettings(facts.api?.configMaps ?? []).flatMap(({ setting, addresses }) => {
    const owner = masters.find(({ name, address }) =>
      addresses.some((one) => one === address || believed[name]?.includes(one)),
    );
    const found = `its own address is in the cluster-wide ${setting}, which every other master would inherit.`;
    return owner && masters.length > 1
      ? [
          {
            node: owner.name,
            found,
            remedy: "Take it out with `kubectl -n kube-system edit configmap kubeadm-config`.",
          },
        ]
      : [];
  });
}

function budgetRefusals(situation: Situation): Problem[] {
  const draining = situation.spec.nodes.filter((node) => needsDrain(situation, node) && !node.ignoreDisruptionBudgets);
  return (situation.facts.api?.exhaustedBudgets ?? []).flatMap((budget) =>
    draining
      .filter(({ name }) => budget.nodes.includes(name))
      .map(({ name }) => ({
        node: name,
        found: `the PodDisruptionBudget ${budget.name} allows no eviction of its pods.`,
        remedy: "Make room in the budget, or set `ignoreDisruptionBudgets: true` on the node.",
      })),
  );
}

function diskRefusals({ facts }: Situation, steps: readonly Step[]): Problem[] {
  const copies = steps.flatMap((step) => (step.kind === "back-up" || step.kind === "prepare-data" ? [step] : []));
  return [...Map.groupBy(copies, ({ node }) => node)].flatMap(([node, own]) => {
    const { etcdData, freeBytes = 0 } = facts.hosts[node] ?? {};
    const size = Math.max(etcdData?.bytes ?? 0, facts.snapshot?.bytes ?? 0);
    // Preparing data takes a working copy and the result; the margin is room for etcd's next log file.
    const needed = own.reduce((sum, { kind }) => sum + (kind === "back-up" ? size : 2 * size), 128 * MEBIBYTE);
    const found = `the backup needs ${Math.ceil(needed / MEBIBYTE)} MiB under /var/lib/kubemend, and ${Math.floor(freeBytes / MEBIBYTE)} MiB of disk are free.`;
    return freeBytes < needed
      ? [{ node, found, remedy: "Free some space; old runs are under /var/lib/kubemend/runs." }]
      : [];
  });
}

function alarmRefusals({ facts, course }: Situation): Problem[] {
  const alarms = unique(Object.values(facts.members).flatMap((member) => member.alarms));
  if (alarms.length === 0 || course.refound) return [];
  const remedy = "Mend the cause (for NOSPACE, compact and defragment), then run `etcdctl alarm disarm`.";
  return [{ found: `etcd has raised the alarm ${listOf(alarms)}, and takes no writes.`, remedy }];
}

function undecidableFiles(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) =>
    Object.keys(host.progress.files)
      .filter((path) => path in host.files && isUndecidable(situation.ledger, host, path))
      .map((path) => ({
        node: node.name,
        found: `${path} was changed by someone else in the middle of a swap, so it cannot be told whether it has followed.`,
        remedy: `Put back its copy from the newest folder in /var/lib/kubemend/runs.`,
      })),
  );
}

/** A file that a hand edit broke would otherwise pass for a missing one, and its component for lost. */
function unreadableFiles(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) => {
    const isBroken = (path: string, read: (content: string) => unknown): boolean =>
      Boolean(host.files[path]?.content.trim()) && !read(host.files[path]?.content ?? "");
    const manifests = COMPONENTS.map((name) => `${situation.distro.manifests}/${name}.yaml`);
    const kubeconfigs = [
      ...componentsOf(host).flatMap(({ flags }) => flags.kubeconfig ?? []),
      ...situation.distro.adminKubeconfigs,
    ];
    return [
      ...manifests
        .filter((path) => isBroken(path, readStaticPod))
        .map((path) => `${path} cannot be read as a pod manifest.`),
      ...kubeconfigs
        .filter((path) => isBroken(path, readKubeconfig))
        .map((path) => `${path} cannot be read as a kubeconfig.`),
    ].map((found) => ({
      node: node.name,
      found,
      remedy: "Correct its YAML; a tab in the indentation is the usual cause.",
    }));
  });
}

/** Without a quorum, only redirects let members find each other when every one of them has moved. */
function redirectRefusals(situation: Situation): Problem[] {
  const { course, facts } = situation;
  if (course.quorum || course.kept.length < 2 || !course.kept.every((seat) => hasStaleUrl(situation, seat))) return [];
  return nodesOf(course.kept)
    .filter(({ name }) => !facts.hosts[name]?.programs.includes("iptables"))
    .map(({ name }) => ({
      node: name,
      found: "every etcd member has moved, and bringing them together takes iptables.",
      remedy: "Install it.",
    }));
}

function unplacedBalancers(situation: Situation): Problem[] {
  const { facts, endpoint = "", distro, ledger, believed } = situation;
  const address = hostOf(endpoint);
  const isHeld = Object.values(facts.hosts).some(({ interfaces }) => interfaces.some((own) => own.address === address));
  if (facts.api || !isHostAddress(address) || isHeld || isConfiguredIn(facts, address, "vip")) return [];
  return reachable(situation)
    .filter(
      ({ node, host }) =>
        node.roles.length === 0 &&
        !believed[node.name]?.length &&
        placesOf(host, distro, ledger.cluster).some(({ readers }) => readers.length > 0),
    )
    .map(({ node }) => ({
      node: node.name,
      found: `it runs a balancer, but clients dial ${endpoint}, which no listed host has.`,
      remedy: `If that was its address, set previousAddress: ${address}`,
    }));
}

function unreachableLeavers({ spec, facts }: Situation): Problem[] {
  return spec.nodes
    .filter((node) => node.absent && nodeObject({ facts }, node.name)?.ready && !(node.name in facts.hosts))
    .map(({ name }) => ({
      node: name,
      found: "its Node is Ready, but the host cannot be reached, so its kubelet cannot be stopped.",
      remedy: "If the machine is on, turn it off, or it will register again when its kubelet restarts.",
    }));
}

function expiryWarnings(situation: Situation): Problem[] {
  const { facts, spec, distro, ledger } = situation;
  return reachable(situation).flatMap(({ node, host }) => {
    const paths = placesOf(host, distro, ledger.cluster).map(({ path }) => path);
    const soon = (items: readonly { path: string; notAfter: number }[]): { path: string; days: number }[] =>
      items
        .map((item) => ({ path: item.path, days: daysLeft(item, facts.now) }))
        .filter(({ path, days }) => paths.includes(path) && days >= 0 && days < EXPIRY_WARNING_DAYS);
    const leaves = spec.renewCertificates ? [] : soon(host.certificates);
    const days = Math.min(...leaves.map((leaf) => leaf.days));
    return [
      ...(leaves.length > 0
        ? [
            {
              node: node.name,
              found: `${listOf(leaves.map(({ path }) => path))} will expire in ${days} days.`,
              remedy: "Set `kubemend:renewCertificates: true` to renew.",
            },
          ]
        : []),
      ...soon(isCore(node) ? host.authorities : []).map((ca) => ({
        node: node.name,
        found: `the CA ${ca.path} will expire in ${ca.days} days.`,
        remedy: "kubemend never changes a CA.",
      })),
    ];
  });
}

function addsMasters(situation: Situation): boolean {
  return situation.spec.nodes.some((node) => gains(situation, node, "control-plane") || gains(situation, node, "etcd"));
}

export function refusalsFor(situation: Situation, steps: readonly Step[]): Problem[] {
  const unlisted = unlistedNodes(situation, true).filter(
    ({ node }) => !situation.membership.seats.some((seat) => !seat.node && seat.member.name === node),
  );
  return [
    ...roleRefusals(situation),
    ...unlisted,
    ...endpointRefusals(situation),
    ...reachable(situation).flatMap(({ node, host }) => joinRefusals(situation, node, host)),
    ...signingRefusals(situation, steps),
    ...lastKeyRefusals(situation),
    ...(addsMasters(situation) ? inheritedAddresses(situation) : []),
    ...budgetRefusals(situation),
    ...diskRefusals(situation, steps),
    ...alarmRefusals(situation),
    ...undecidableFiles(situation),
    ...unreadableFiles(situation),
    ...redirectRefusals(situation),
  ];
}

export function warningsFor(situation: Situation, steps: readonly Step[], deferred: readonly string[]): Problem[] {
  const members = withRole(situation.spec, "etcd").length;
  const pauses = pausesOnRestart(members) && steps.some((step) => step.kind === "edit" && step.guardQuorum);
  const even = `etcd has ${members} members, which survive no more failures (${toleratedFailures(members)}) than ${members - 1} would.`;
  return [
    ...unlistedNodes(situation, false),
    ...unreachableLeavers(situation),
    ...unplacedBalancers(situation),
    ...(members > 0 && members % 2 === 0
      ? [{ found: even, remedy: "An even number gains nothing: use an odd one." }]
      : []),
    ...(pauses ? [{ found: "With fewer than three members, the API pauses while etcd restarts." }] : []),
    ...deferred.map((node) => ({
      node,
      found: "its etcd settings stay pending: a restart now would cost the quorum.",
    })),
    ...(addsMasters(situation) ? [] : inheritedAddresses(situation)),
    ...expiryWarnings(situation),
  ];
}
