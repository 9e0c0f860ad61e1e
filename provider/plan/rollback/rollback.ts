import { basename } from "node:path";
import { understand } from "../../analyze/analyze.ts";
import { present, unique } from "../../collections.ts";
import { startOf } from "../../formats/journal.ts";
import { type Ledger, type Move, RUNS_FOLDER } from "../../formats/ledger.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Facts } from "../../model/observed.ts";
import type { PastRun } from "../../model/past-run.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restoreObjects } from "../../operations/api/restore-objects.ts";
import { updatePeerUrls } from "../../operations/etcd/update-peer-urls.ts";
import { saveLedger } from "../../operations/host/save-ledger.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { listOf, type Problem } from "../../problem.ts";
import { isCore, type Spec, withRole } from "../../spec/spec.ts";
import type { Installer } from "../installer.ts";
import { backupSteps, clearingSteps } from "../member-steps.ts";
import { doubtsAbout } from "../preflight/unknown.ts";
import { lostAddresses, type Return, returnOf, returnStep } from "./files.ts";
import { savedObjects } from "./history.ts";

export interface Rollback {
  readonly stages: readonly Stage[];
  /** What stays as the repair left it. */
  readonly irreversible: readonly string[];
  readonly refusals: readonly Problem[];
}

/** With its moves open again, the next `up` either repeats the repair or, at the old addresses, undoes the rest. */
function reopened({ recorded, spec }: Situation, moves: readonly Move[]): Ledger {
  const waiting = spec.nodes.filter(({ absent }) => !absent).map(({ name }) => name);
  const all = recorded.moves.map((move) => (moves.includes(move) ? { ...move, waiting, finished: false } : move));
  return { ...recorded, serial: recorded.serial + 1, moves: all };
}

function restarts({ restart }: Return, name: string): boolean {
  return restart.some((service) => service.name === name);
}

/** Once these hosts have their files, etcd learns where their members are and the API servers are awaited. */
function recovery(cluster: Situation, returns: readonly Return[], bridge: boolean): Stage[] {
  const members = returns.filter((one) => restarts(one, "etcd") && one.host.etcdData);
  const urlOf = ({ restored }: Return): string =>
    restored.components.etcd?.flags["initial-advertise-peer-urls"]?.split(",")[0] ?? "";
  const peerUrls = Object.fromEntries(members.map((one) => [one.node.name, urlOf(one)]));
  return [
    members.length > 0 ? [step(cluster, updatePeerUrls, { peerUrls, bridge: bridge && members.length > 1 })] : [],
    returns
      .filter((one) => restarts(one, "kube-apiserver"))
      .map(({ node }) => step(cluster, awaitApi, { node: node.name })),
  ];
}

function fileStages(cluster: Situation, returns: readonly Return[], stranded: boolean): Stage[] {
  const [cores, others] = [returns.filter(({ node }) => isCore(node)), returns.filter(({ node }) => !isCore(node))];
  const atOnce = (group: readonly Return[]): Stage => group.map((one) => returnStep(cluster, one, false));
  if (!cluster.course.quorum) return [atOnce(returns), ...(stranded ? [] : recovery(cluster, cores, true))];
  return [
    ...cores.flatMap((one) => [[returnStep(cluster, one, restarts(one, "etcd"))], ...recovery(cluster, [one], false)]),
    atOnce(others),
  ];
}

function objectsStep(cluster: Situation, repair: readonly PastRun[], kept: readonly string[]): Step[] {
  // Claims and pods are saved for the record: a repair only nudges the one and restarts the other.
  const isOurs = (file: string): boolean =>
    !/^(persistentvolumeclaim|pod)\./.test(file) && !kept.some((name) => file === `node.cluster.${name}.json`);
  const masters = withRole(cluster.spec, "control-plane").map(({ name }) => name);
  const saved = savedObjects(repair, masters).filter(({ path }) => isOurs(basename(path)));
  return saved.length > 0 ? [step(cluster, restoreObjects, { saved })] : [];
}

function dataNotes(repair: readonly PastRun[]): string[] {
  const data = repair.flatMap(({ id, hosts }) =>
    Object.entries(hosts).flatMap(([host, traces]) => traces.data.map((name) => ({ id, host, name }))),
  );
  const snapshot = data.find(({ name }) => name === "etcd.db");
  return [
    `etcd's data is never rewound.${snapshot ? ` To discard all writes since, set kubemend:restore: {run: ${snapshot.id}}` : ""}`,
    ...data
      .filter(({ name }) => name.startsWith("etcd-set-aside"))
      .map(({ id, host, name }) => `${host}: its former etcd data stays in ${RUNS_FOLDER}/${id}/${name}.`),
  ];
}

/** What it takes to put back the files and objects that these runs changed. Pure. */
export function planRollbackWith(
  { unsupported, rollbackRefusals }: Installer,
  spec: Spec,
  facts: Facts,
  repair: readonly PastRun[],
): Rollback {
  const situation = understand(spec, facts);
  // Only etcd decides whether hosts go back together. An API server that cannot be asked may be the reason to go back.
  const doubts = doubtsAbout({ ...situation, facts: { ...situation.facts, unknownApiServers: {} } });
  if (doubts.length > 0) return { stages: [], irreversible: [], refusals: doubts };
  const since = startOf(repair[0]?.id ?? "") / 1000;
  const moves = situation.recorded.moves.filter(({ id }) => id >= since);
  const turned = unique(moves.flatMap(({ joined, left }) => [...joined, ...left]).map(({ name }) => name));
  // Without its files a new member would stop voting, and with them an old one would found a second cluster.
  const refounded = repair.flatMap(({ hosts }) =>
    Object.keys(hosts).filter((name) => hosts[name]?.data.some((one) => one.startsWith("etcd-set-aside"))),
  );
  const kept = unique([...turned, ...refounded]);
  const all = reachable(situation)
    .filter(({ node }) => !kept.includes(node.name))
    .map((site) => returnOf(situation, site, repair));
  const returns = all.filter(({ edits }) => edits.length > 0);
  const stranded = returns.filter((one) => lostAddresses(situation, one).length > 0);
  const works = situation.course.quorum;
  const objects = !works && stranded.length > 0 ? [] : objectsStep(situation, repair, kept);
  const changes = [...fileStages(situation, returns, stranded.length > 0), objects].filter((stage) => stage.length > 0);
  const unreached = spec.nodes.filter(({ name, absent }) => !absent && !(name in situation.facts.hosts));
  const ledger = reopened(situation, moves);
  const record = step(situation, saveLedger, { ledger, owner: "RepairPlan", purpose: "that the repair is open again" });
  const paths = unique(returns.flatMap(({ edits }) => edits.map(({ path }) => path)));
  const ruledOut =
    changes.length > 0 ? [...present([unsupported.rollback]), ...(rollbackRefusals?.(moves, paths) ?? [])] : [];
  const allNew =
    withRole(spec, "control-plane").every(({ name }) => kept.includes(name)) &&
    moves.some(({ left }) => left.some(({ role }) => role !== "worker"));
  return {
    stages: [
      clearingSteps(situation),
      ...(changes.length > 0 ? [backupSteps(situation), [record], ...changes] : []),
    ].filter((stage) => stage.length > 0),
    irreversible: [
      ...dataNotes(repair),
      ...all.flatMap(({ notes }) => notes),
      ...kept.map(
        (name) =>
          `${name} joined, left or got new etcd data, so its files stay. Change its roles in the stack, and run \`pulumi up\`.`,
      ),
      ...unreached.map(({ name }) => `${name} cannot be reached, so its files stay.`),
      ...(!works && stranded.length > 0
        ? [
            `The cluster stays down, and the API's objects as they are, until the hosts have their old addresses or \`pulumi up\` runs.`,
          ]
        : []),
    ],
    refusals: [
      ...ruledOut,
      ...all.flatMap(({ refusals }) => refusals),
      ...(works && ruledOut.length === 0 ? stranded : []).map((one) => ({
        node: one.node.name,
        found: `it works now, and would stop: its old files need ${listOf(lostAddresses(situation, one))}, which it no longer has.`,
        remedy: "Give it that address again first.",
      })),
      ...(allNew && changes.length > 0
        ? [
            {
              found: "The old files name only masters that have left.",
              remedy: "Add them again with `pulumi up` instead.",
            },
          ]
        : []),
    ],
  };
}
