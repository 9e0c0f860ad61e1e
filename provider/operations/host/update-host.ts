import pLimit, { type LimitFunction } from "p-limit";
import { describeEdit } from "../../analyze/files/describe.ts";
import { mayRestartOne } from "../../analyze/quorum.ts";
import type { Link } from "../../formats/ledger.ts";
import { sh } from "../../formats/shell.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { HostPart, Service } from "../../model/component.ts";
import type { FileEdit } from "../../model/edits.ts";
import { componentsOf } from "../../model/host.ts";
import type { HostPool } from "../../observe/host-pool.ts";
import { listOf } from "../../problem.ts";
import { stopService } from "../../scripts/services.ts";
import { render } from "../files/render.ts";
import { changeHost } from "../files/write.ts";
import { type Disruption, isStep, type Operation, ownerOn, type Step, unlessWorker } from "../operation.ts";
import { toEdit, toRemove, toRestart } from "../permission.ts";
import { asInterim, type Run } from "../run.ts";
import { countVoters, handOverLeadership } from "../support/cluster.ts";
import { isApiServerReady, servingMember } from "../support/recheck.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface UpdateHost {
  readonly node: string;
  readonly edits: readonly FileEdit[];
  /** By path, the links that a rollback puts back. */
  readonly links?: Readonly<Record<string, Link>>;
  readonly restart: readonly Service[];
  readonly disable?: readonly string[];
  /** The host's member is serving, so the others must be able to do without it. */
  readonly guardQuorum?: boolean;
  /** The servers that restart only because they were seen to be down. */
  readonly ifStillDown?: readonly string[];
  /** No cause is known for these, so a process that they have by then is left alone. */
  readonly unlessRunning?: readonly string[];
  /** The files get a form that lasts only while a live move does. */
  readonly interim?: boolean;
  /** What it does for each part of the host. A part without a `purpose` is described by its edits and restarts. */
  readonly parts: readonly PartUpdate[];
}

export interface PartUpdate {
  readonly part: HostPart;
  readonly edits?: readonly FileEdit[];
  readonly restart?: readonly Service[];
  readonly purpose?: string;
  readonly details?: readonly string[];
}

function summary(
  { edits = [], restart = [] }: Pick<PartUpdate, "edits" | "restart">,
  unlessRunning: readonly string[] = [],
): string {
  const names = listOf(restart.map(({ name }) => name));
  if (edits.length === 0 && names && restart.every(({ name }) => unlessRunning.includes(name)))
    return `start ${names}, unless running by then`;
  const verb = restart.every(({ reloads }) => reloads) ? "reload" : "restart";
  const files = edits.length === 1 ? "1 file" : `${edits.length} files`;
  return [edits.length > 0 && `change ${files}`, names && `${verb} ${names}`].filter(Boolean).join(", then ");
}

export function restartsService(one: Step, name: string): boolean {
  return isStep(one, updateHost) && one.restart.some((service) => service.name === name);
}

/** A static pod whose manifest is set aside is restarted like any other, and does not come back. */
function disruptionOf({ node, edits, restart, disable = [] }: UpdateHost, { observed }: ClusterState): Disruption {
  const removed = edits.filter(({ changes }) => changes.some(({ kind }) => kind === "set-aside"));
  const host = observed.hosts[node];
  const stops: string[] = (host ? componentsOf(host) : [])
    .filter(({ unit, definition }) =>
      unit ? disable.includes(unit) : removed.some(({ path }) => definition.includes(path)),
    )
    .map(({ name }) => name);
  const restarts = restart.filter(({ name, reloads }) => !reloads && !stops.includes(name)).map(({ name }) => name);
  return { node, restarts, stops };
}

/** Members that serve restart one at a time, also if the plan took them for down. */
const turns = new WeakMap<HostPool, LimitFunction>();

function inTurn(run: Run, node: string, restart: () => Promise<void>): Promise<void> {
  const turn = turns.get(run.pool) ?? pLimit(1);
  turns.set(run.pool, turn);
  return turn(async () => {
    await waitFor(run, { for: `the other members to be able to do without ${node}`, seconds: 120 }, async () => {
      const { voters, working, silent } = await countVoters(run);
      const isWorking = working.some(({ id }) => id === run.pool.host(node).etcdData?.memberId);
      ensure(mayRestartOne(voters.length, working.length + (isWorking ? 0 : 1)), silent);
      if (isWorking) await handOverLeadership(run, node, working);
    });
    await restart();
  });
}

/** Looks again at the servers that were down. One that works by now is spared, unless its files change. */
async function recheck(run: Run, step: UpdateHost): Promise<{ restart: readonly Service[]; serving: boolean }> {
  const { node, guardQuorum, ifStillDown = [], unlessRunning = [] } = step;
  const { startedAt } = unlessRunning.length > 0 ? await run.pool.read(node) : { startedAt: {} };
  const restart = step.restart.filter(({ name }) => !(unlessRunning.includes(name) && name in startedAt));
  const etcd = restart.find(({ name }) => name === "etcd");
  // One whose certificates are wrong may be voting, and cannot say so before it has restarted.
  const { members } = run.observed;
  const isMute = etcd !== undefined && members[node]?.cannotBeAsked === true;
  const mayServe = async (): Promise<boolean> =>
    isMute ? Object.values(members).some((one) => one.serving) : (await servingMember(run, node)) !== undefined;
  const serving = guardQuorum || (etcd !== undefined && (await mayServe()));
  const sparesEtcd = serving && !isMute && ifStillDown.includes("etcd");
  // A stacked etcd is slow to start while its API server runs.
  const followsEtcd = etcd && !sparesEtcd && !etcd.unit;
  const sparesApi = ifStillDown.includes("kube-apiserver") && !followsEtcd && (await isApiServerReady(run, node));
  const spared = [...(sparesEtcd ? ["etcd"] : []), ...(sparesApi ? ["kube-apiserver"] : [])];
  for (const name of spared) run.say(`  ${name} on ${node} works by now, and is not restarted`);
  return { restart: restart.filter(({ name }) => !spared.includes(name)), serving: serving && !sparesEtcd };
}

/** Changes a host's files, and restarts their readers. */
export const updateHost: Operation<UpdateHost> = {
  name: "update-host",
  describe({ node, parts, ...whole }, cluster) {
    const host = cluster.observed.hosts[node];
    const sections = parts.map((one) => ({
      owner: ownerOn(cluster, node, one.part),
      text: one.purpose ?? summary(one, whole.unlessRunning),
      details: one.details ?? (one.edits ?? []).flatMap((edit) => (host ? describeEdit(host, edit) : [])),
    }));
    return {
      title: `${node}: ${parts[0]?.purpose ?? summary(whole, whole.unlessRunning)}`,
      sections: sections.filter(({ text }) => text),
    };
  },
  permissions: ({ node, edits, restart, disable = [] }) => [
    ...edits.flatMap((edit) => toEdit(node, edit)),
    ...restart.map(({ name }) => toRestart(node, name)),
    ...disable.map((unit) => toRemove(`disable ${unit} on ${node}`, { node, disable: unit })),
  ],
  needsBackup: (args, cluster) => args.restart.length + (args.disable?.length ?? 0) > 0 && unlessWorker(args, cluster),
  downtime: (args, cluster) => [disruptionOf(args, cluster)],
  files: ({ node, edits }, preview) => preview.edit(node, edits),
  async run(run, step) {
    const { node, edits, disable = [] } = step;
    const writes = await render(run, run.pool.host(node), edits);
    const { restart, serving } = await recheck(run, step);
    if (writes.length + restart.length + disable.length === 0 && !step.links) return;
    const change = async (): Promise<void> => {
      const stopping = disable.map((unit) => stopService({ name: unit, unit }));
      // A unit is stopped while its file is still there.
      if (disable.length > 0) await run.pool.connection(node).run(sh`systemctl disable -q ${disable}; ${stopping}`);
      await changeHost(step.interim ? asInterim(run) : run, node, { writes, links: step.links, restart });
    };
    await (serving ? inTurn(run, node, change) : change());
  },
};
