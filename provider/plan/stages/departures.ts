import { present, unique } from "../../collections.ts";
import { HOST_SERVICES } from "../../distros/host-services.ts";
import { hostOf } from "../../formats/address.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { kubeconfigAt } from "../../survey/certificates.ts";
import { type ComponentName, CONTROL_PLANE, type HostFacts } from "../../survey/facts.ts";
import { filesToCopy } from "../files/clone.ts";
import { listOf } from "../files/describe.ts";
import { componentsOf, serviceOf } from "../files/places.ts";
import { ownerOf } from "../owner.ts";
import type { Seat } from "../situation/seats.ts";
import { loses, nodeObject, type Situation } from "../situation/situation.ts";
import { type FileEdit, type Stage, step, type Step } from "../step.ts";

export function retireStep(node: NodeSpec): Step {
  return step({ kind: "retire-member", node: node.name }, ownerOf(node, "etcd"), "stop etcd and set its data aside");
}

export function removalStep({ member, node }: Seat, live: boolean): Step {
  const name = member.name || "that never started";
  const action = { kind: "remove-member", id: member.id, name, liveOn: live ? node?.name : undefined } as const;
  const which = `etcd member ${name} (${member.id}, ${member.peerUrls.join(", ")})`;
  const text = live ? `hand over leadership if need be, then remove ${which}` : `remove the dead ${which}`;
  return step(action, node ? ownerOf(node, "etcd") : "ClusterHealth", text);
}

/** Takes components off a host. Their files, keys included, are set aside, but for those that others still use. */
function uninstallStep(situation: Situation, node: NodeSpec, host: HostFacts, names: readonly ComponentName[]): Step[] {
  const going = componentsOf(host).filter(({ name }) => names.includes(name));
  if (going.length === 0) return [];
  const isMaster = names.includes("kube-apiserver");
  const stays = (name: ComponentName): boolean =>
    !names.includes(name) &&
    (isMaster ||
      (name === "etcd"
        ? node.roles.includes("etcd")
        : name === "kubelet"
          ? runsKubelet(node)
          : node.roles.includes("control-plane")));
  const needed = componentsOf(host).flatMap(({ name, files }) => (stays(name) ? files : []));
  const paths = unique([
    ...going.flatMap((component) =>
      filesToCopy(component).filter((path) => component.name !== "kubelet" || !component.definition.includes(path)),
    ),
    ...(isMaster ? situation.distro.adminKubeconfigs.filter((path) => path in host.files) : []),
  ]).filter((path) => !needed.includes(path));
  const kubeconfig = host.components.kubelet?.flags.kubeconfig;
  const dialsItself =
    isMaster &&
    runsKubelet(node) &&
    hostOf(kubeconfigAt(host, kubeconfig)?.server ?? "") !== hostOf(situation.endpoint ?? "");
  const edits: FileEdit[] = [
    ...(kubeconfig && dialsItself
      ? [{ path: kubeconfig, changes: [{ kind: "server", url: `https://${situation.endpoint}` } as const] }]
      : []),
    ...paths.map((path) => ({ path, changes: [{ kind: "set-aside" } as const] })),
  ];
  const vips = HOST_SERVICES.filter(({ kind, name }) => isMaster && kind === "vip" && host.units[name]?.enabled);
  const disable = present([...vips, ...going].map(({ unit }) => unit));
  const restart = going.filter(({ unit }) => !unit).map(serviceOf);
  const text = `stop ${listOf([...vips, ...going].map(({ name }) => name))} for good, and set ${paths.length} files aside`;
  return [
    step(
      { kind: "edit", node: node.name, edits, restart, disable, guardQuorum: false },
      ownerOf(node, "kubelet"),
      text,
    ),
  ];
}

export function needsDrain(situation: Situation, node: NodeSpec): boolean {
  const stopsWork = runsKubelet(node)
    ? loses(situation, node, "worker")
    : node.absent || loses(situation, node, "worker");
  const object = nodeObject(situation, node.name);
  // While the API is down nobody knows; the step looks again.
  return stopsWork && (situation.facts.api ? (object?.ready ?? false) : node.name in situation.facts.hosts);
}

export function departureStages(situation: Situation): Stage[] {
  const { spec, facts, course } = situation;
  const drains = spec.nodes
    .filter((node) => needsDrain(situation, node))
    .map((node) => {
      const action = {
        kind: "drain",
        node: node.name,
        reachable: node.name in facts.hosts,
        stays: runsKubelet(node),
      } as const;
      const budgets = node.ignoreDisruptionBudgets
        ? "overriding disruption budgets"
        : "within their disruption budgets";
      return [step(action, ownerOf(node, "kubelet"), `evict its pods, ${budgets}`)];
    });
  const uninstall = (node: NodeSpec, names: readonly ComponentName[]): Step[] => {
    const host = facts.hosts[node.name];
    return host ? uninstallStep(situation, node, host, names) : [];
  };
  const oneByOne = spec.nodes.flatMap((node): Stage[] => {
    const seat = course.leaving.find((one) => one.node === node);
    return [
      loses(situation, node, "control-plane") ? uninstall(node, CONTROL_PLANE) : [],
      ...(seat ? [[removalStep(seat, true)], [retireStep(node)]] : []),
    ];
  });
  const gone = spec.nodes.filter(
    (node) => !runsKubelet(node) && (loses(situation, node, "worker") || loses(situation, node, "control-plane")),
  );
  const unseen = facts.api ? [] : spec.nodes.filter((node) => node.absent);
  return [
    ...drains,
    ...oneByOne,
    spec.nodes.flatMap((node) =>
      uninstall(node, [
        ...(gone.includes(node) ? (["kubelet"] as const) : []),
        ...(loses(situation, node, "etcd") ? (["etcd"] as const) : []),
      ]),
    ),
    // Last, since a kubelet that still runs would register the Node again.
    unique([...gone, ...unseen]).map((node) =>
      step({ kind: "delete-node", node: node.name }, ownerOf(node, "kubelet"), "delete its Node"),
    ),
  ];
}
