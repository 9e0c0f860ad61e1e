import { mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { describeEdit } from "../../analyze/files/describe.ts";
import { joinHostPort } from "../../formats/address.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Site } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import type { Lifecycle } from "../../plan/installer.ts";
import { type Stage, type Step, step } from "../../plan/step.ts";
import type { Problem } from "../../problem.ts";
import { describeSource, type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { runningAs } from "./config.ts";
import { ownersManifests } from "./probe.ts";
import { joinRefusals, layoutRefusals } from "./refusals.ts";
import { serverOf, serverToJoin, successorOf } from "./registration.ts";
import { completeVisit, mustRestart } from "./restarts.ts";
import { rollbackRefusals } from "./rollback.ts";
import { planSetup, settingEdits, templateFor } from "./setup.ts";
import { taskStep, unitFor } from "./tasks.ts";

function findings(situation: Situation): string[] {
  const { clusterId, seats, splinters } = situation.membership;
  // The list in the database of a member that is down may only be behind.
  const isOnRecord = (id = ""): boolean =>
    situation.course.quorum || Object.values(situation.facts.members).some(({ removed }) => removed?.includes(id));
  const removed = reachable(situation).filter(
    ({ node, host: { etcdData } }) =>
      node.roles.includes("etcd") &&
      seats.length > 0 &&
      !splinters.includes(node) &&
      etcdData?.clusterId === clusterId &&
      isOnRecord(etcdData?.memberId) &&
      !seats.some(({ member }) => member.id === etcdData?.memberId),
  );
  return removed.map(
    ({ node }) =>
      `${node.name} cannot start: its etcd member was removed, as RKE2 does when a server's Node is deleted, and it keeps starting on that member's data.`,
  );
}

function warnings(situation: Situation): Problem[] {
  return reachable(situation)
    .filter(({ node }) => Object.keys(mapOf(movesAwaiting(situation.ledger, node.name))).length > 0)
    .flatMap(({ node, host }) =>
      ownersManifests(host)
        .filter((path) => host.oversized.includes(path))
        .map((path) => ({
          node: node.name,
          found: `${path} is too large to be read, and RKE2 applies it at every start.`,
          remedy: "If it holds an old address, change that yourself.",
        })),
    );
}

function retire(_: Situation, node: NodeSpec): Step[] {
  return [
    taskStep(node, "etcd", { name: "retire" }, "stop RKE2, etcd and the control plane, and set its etcd data aside"),
  ];
}

function refound(
  situation: Situation,
  node: NodeSpec,
  from: "survivor" | "snapshot",
): ReturnType<Lifecycle["refound"]> {
  const { spec, facts, course } = situation;
  const host = facts.hosts[node.name];
  if (!host) return { before: [], after: [] };
  const source = from === "snapshot" && spec.restore ? describeSource(spec.restore) : undefined;
  // RKE2 refuses a reset while `server:` is set.
  const { setup, details } = planSetup(situation, { node, host: runningAs(host, unitFor(node)) }, "");
  const text = `run RKE2's cluster reset on ${source ?? "a copy of its own data"}, with a bumped revision; set any etcd data aside, and start it as the only member`;
  return {
    before: [
      source ? [taskStep(node, "etcd", { name: "send-snapshot" }, `receive ${source}`)] : [],
      course.retiring.flatMap((one) => retire(situation, one)),
    ],
    after: [[taskStep(node, "etcd", { name: "reset", restore: source !== undefined, setup }, text, details)]],
  };
}

function joins({ course }: Situation, { node, host }: Site): boolean {
  return course.joining.includes(node) || (unitFor(node) === "rke2-agent" && !host.components.kubelet);
}

/** What a node's `server:` is once the joins are done. */
function registrationOf(situation: Situation, site: Site): string {
  if (situation.course.refound?.node === site.node) return "";
  if (!joins(situation, site)) return serverOf(situation, site.host);
  const url = serverToJoin(situation, site.host, templateFor(situation, site.node));
  // Agents join after the servers, so they need not go through one that leaves.
  return (unitFor(site.node) === "rke2-agent" && successorOf(situation, site, url)) || url;
}

function joinStep(situation: Situation, { node, host }: Site): Step {
  const site = { node, host: runningAs(host, unitFor(node)) };
  const [unit, server] = [unitFor(node), registrationOf(situation, site)];
  const { setup, details } = planSetup(situation, site, server);
  const member = unit === "rke2-server" ? `, as an etcd member at https://${joinHostPort(node.address, 2380)}` : "";
  const text = `start ${unit} to join through ${server}${member}`;
  return taskStep(node, member ? "etcd" : "kubelet", { name: "join", unit, setup }, text, [
    ...details,
    "clear the node password that the cluster has on record",
  ]);
}

/** It takes no restart: a server with data does not use the setting, and a running agent knows every server. */
function repointStep(situation: Situation, site: Site): Step[] {
  const { node, host } = site;
  const server = successorOf(situation, site, registrationOf(situation, site));
  if (server === undefined) return [];
  const edits = settingEdits(host, { server });
  const action = { kind: "edit", node: node.name, edits, restart: [], disable: [], guardQuorum: false } as const;
  const details = edits.map((edit) => describeEdit(host, edit));
  return [step(action, ownerOf(node, "host"), "point it away from the server that leaves", details)];
}

/** A snapshot may hold the passwords of earlier installations, and an agent that does not start may have lost its own. */
function passwordStep(situation: Situation, site: Site): Step[] {
  const { node, host } = site;
  const restoring =
    situation.course.refound?.from === "snapshot" || situation.recorded.restores.some((one) => !one.finished);
  const isStopped = unitFor(node) === "rke2-agent" && host.startedAt.kubelet === undefined;
  if (joins(situation, site) || !(restoring || isStopped)) return [];
  return [
    taskStep(node, "kubelet", { name: "forget-password" }, "clear the node password that the cluster has on record"),
  ];
}

function nodesIn(situation: Situation): Site[] {
  return reachable(situation).filter(({ node }) => runsKubelet(node));
}

export const RKE2_LIFECYCLE: Partial<Lifecycle> = {
  findings,
  refusals: layoutRefusals,
  warnings,
  joinRefusals,
  rollbackRefusals,
  retire,
  refound,
  mustRestart,
  edit: completeVisit,
  joinMembers: (situation): Stage[] => [
    nodesIn(situation).flatMap((site) => passwordStep(situation, site)),
    ...nodesIn(situation).flatMap((site) =>
      situation.course.joining.includes(site.node) ? [[joinStep(situation, site)]] : [],
    ),
  ],
  joinMasters: () => [],
  welcomeMasters: (situation) => [nodesIn(situation).flatMap((site) => repointStep(situation, site))],
  joinWorkers: (situation, workers) => [
    workers.filter((site) => joins(situation, site)).map((site) => joinStep(situation, site)),
  ],
  // One unit runs everything, so nothing can go before the member has left.
  uninstall: (_, node, host, names) =>
    names.includes("kubelet") && host.components.kubelet
      ? [taskStep(node, "kubelet", { name: "uninstall" }, "stop RKE2 and its pods for good, and set its keys aside")]
      : [],
};
