import { basename } from "node:path";
import { analyze } from "../../analyze/analyze.ts";
import { present, unique } from "../../collections.ts";
import { startOf } from "../../formats/journal.ts";
import { type Ledger, type Move, RUNS_FOLDER } from "../../formats/ledger.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Observed } from "../../model/observed.ts";
import type { PastRun } from "../../model/past-run.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { restoreObjects } from "../../operations/api/restore-objects.ts";
import { updatePeerUrls } from "../../operations/etcd/update-peer-urls.ts";
import { saveLedger } from "../../operations/host/save-ledger.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { listOf, type Problem } from "../../problem.ts";
import { isControlPlaneOrEtcd, type Spec, withRole } from "../../spec/spec.ts";
import type { Installer } from "../installer.ts";
import { backupSteps, clearingSteps } from "../member-steps.ts";
import { doubtsAbout } from "../preflight/unknown.ts";
import { lostAddresses, type HostRollback, hostRollbackOf, rollbackStep } from "./files.ts";
import { savedObjects } from "./history.ts";

export interface Rollback {
  readonly stages: readonly Stage[];
  /** What stays as the repair left it. */
  readonly irreversible: readonly string[];
  readonly refusals: readonly Problem[];
}

/** With its moves open again, the next `up` either repeats the repair or, at the old addresses, undoes the rest. */
function reopened({ recorded, spec }: ClusterState, moves: readonly Move[]): Ledger {
  const waiting = spec.nodes.filter(({ absent }) => !absent).map(({ name }) => name);
  const all = recorded.moves.map((move) => (moves.includes(move) ? { ...move, waiting, finished: false } : move));
  return { ...recorded, serial: recorded.serial + 1, moves: all };
}

function restarts({ restart }: HostRollback, name: string): boolean {
  return restart.some((service) => service.name === name);
}

/** Once these hosts have their files, etcd learns where their members are and the API servers are awaited. */
function recovery(cluster: ClusterState, rollbacks: readonly HostRollback[], redirectsOldUrls: boolean): Stage[] {
  const members = rollbacks.filter((one) => restarts(one, "etcd") && one.host.etcdData);
  const urlOf = ({ restored }: HostRollback): string =>
    restored.components.etcd?.flags["initial-advertise-peer-urls"]?.split(",")[0] ?? "";
  const peerUrls = Object.fromEntries(members.map((one) => [one.node.name, urlOf(one)]));
  return [
    members.length > 0
      ? [step(cluster, updatePeerUrls, { peerUrls, redirectsOldUrls: redirectsOldUrls && members.length > 1 })]
      : [],
    rollbacks
      .filter((one) => restarts(one, "kube-apiserver"))
      .map(({ node }) => step(cluster, awaitApi, { node: node.name })),
  ];
}

function fileStages(cluster: ClusterState, rollbacks: readonly HostRollback[], stranded: boolean): Stage[] {
  const [cores, others] = [
    rollbacks.filter(({ node }) => isControlPlaneOrEtcd(node)),
    rollbacks.filter(({ node }) => !isControlPlaneOrEtcd(node)),
  ];
  const atOnce = (group: readonly HostRollback[]): Stage => group.map((one) => rollbackStep(cluster, one, false));
  if (!cluster.membershipPlan.quorum) return [atOnce(rollbacks), ...(stranded ? [] : recovery(cluster, cores, true))];
  return [
    ...cores.flatMap((one) => [
      [rollbackStep(cluster, one, restarts(one, "etcd"))],
      ...recovery(cluster, [one], false),
    ]),
    atOnce(others),
  ];
}

function objectsStep(cluster: ClusterState, repair: readonly PastRun[], kept: readonly string[]): Step[] {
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
  observed: Observed,
  repair: readonly PastRun[],
): Rollback {
  const cluster = analyze(spec, observed);
  // Only etcd decides whether hosts go back together. An API server that cannot be asked may be the reason to go back.
  const doubts = doubtsAbout({ ...cluster, observed: { ...cluster.observed, unknownApiServers: {} } });
  if (doubts.length > 0) return { stages: [], irreversible: [], refusals: doubts };
  const since = startOf(repair[0]?.id ?? "") / 1000;
  const moves = cluster.recorded.moves.filter(({ id }) => id >= since);
  const turned = unique(moves.flatMap(({ joined, left }) => [...joined, ...left]).map(({ name }) => name));
  // Without its files a new member would stop voting, and with them an old one would found a second cluster.
  const renewed = repair.flatMap(({ hosts }) =>
    Object.keys(hosts).filter((name) => hosts[name]?.data.some((one) => one.startsWith("etcd-set-aside"))),
  );
  const kept = unique([...turned, ...renewed]);
  const all = reachable(cluster)
    .filter(({ node }) => !kept.includes(node.name))
    .map((target) => hostRollbackOf(cluster, target, repair));
  const rollbacks = all.filter(({ edits }) => edits.length > 0);
  const stranded = rollbacks.filter((one) => lostAddresses(cluster, one).length > 0);
  const works = cluster.membershipPlan.quorum;
  const objects = !works && stranded.length > 0 ? [] : objectsStep(cluster, repair, kept);
  const changes = [...fileStages(cluster, rollbacks, stranded.length > 0), objects].filter((stage) => stage.length > 0);
  const unreached = spec.nodes.filter(({ name, absent }) => !absent && !(name in cluster.observed.hosts));
  const ledger = reopened(cluster, moves);
  const record = step(cluster, saveLedger, { ledger, owner: "RepairPlan", purpose: "that the repair is open again" });
  const paths = unique(rollbacks.flatMap(({ edits }) => edits.map(({ path }) => path)));
  const ruledOut =
    changes.length > 0 ? [...present([unsupported.rollback]), ...(rollbackRefusals?.(moves, paths) ?? [])] : [];
  const allNew =
    withRole(spec, "control-plane").every(({ name }) => kept.includes(name)) &&
    moves.some(({ left }) => left.some(({ role }) => role !== "worker"));
  return {
    stages: [
      clearingSteps(cluster),
      ...(changes.length > 0 ? [backupSteps(cluster), [record], ...changes] : []),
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
        found: `it works now, and would stop: its old files need ${listOf(lostAddresses(cluster, one))}, which it no longer has.`,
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
