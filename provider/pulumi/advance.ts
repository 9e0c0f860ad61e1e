import { newestBackup } from "../analyze/backups/list.ts";
import { exportKubeconfig } from "../analyze/kubeconfig.ts";
import type { Seen } from "../analyze/parts.ts";
import { distroFor, poolFor, repairWithin, startRun } from "../engine.ts";
import { type Runner, StageFailure } from "../execute/runner.ts";
import { summaryOf } from "../execute/summary.ts";
import type { ComponentName } from "../model/component.ts";
import type { NodeResource, ResourceId } from "../model/resources.ts";
import { memberNow } from "../observe/etcd.ts";
import type { Access } from "../observe/host-pool.ts";
import { observeNodes } from "../observe/observe.ts";
import { reasonOf } from "../observe/retry.ts";
import type { Run } from "../operations/run.ts";
import { pendingNodes } from "../operations/support/cluster.ts";
import { nameOf } from "../plan/print.ts";
import { messageOf, RepairError, someOf } from "../problem.ts";
import { findProject } from "../spec/project.ts";
import { type Credentials, isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";
import { controlPlaneOf, type Facts, factsOf } from "./facts.ts";
import { inCluster, type Order, type Properties, type RepairPlanInputs, type SteppingKind } from "./inputs.ts";
import { awaitPlan } from "./workarounds/calls.ts";
import { flushLog, log, logProgress } from "./workarounds/engine-log.ts";
import { endWithPulumi } from "./workarounds/provider-process.ts";

interface Running {
  readonly runner: Runner;
  readonly order: Order;
  /** The resources whose handlers wait for the run. */
  readonly waiting: Set<ResourceId>;
  isReported?: boolean;
  finishing?: Promise<Facts>;
}

/** All handlers of one `pulumi up` share a process, and so a runner for each cluster. */
const runs = new Map<string, Running>();
const failed = new Set<string>();
/** For the outputs of resources that change while there is no run. */
const readings = new Map<string, Promise<{ spec: Spec; seen: Seen }>>();

const IN_PART = "A repair cannot run in part. Nothing was changed. Run `pulumi up` without --target.";

endWithPulumi(() => runs.forEach(({ runner }) => runner.run.pool.close()));

function accessOf({ order, credentials }: RepairPlanInputs): Access & Order {
  const parsed = JSON.parse(order) as Order;
  return { ...parsed, credentials: JSON.parse(credentials) as Credentials, project: parsed.project ?? findProject() };
}

async function start(inputs: RepairPlanInputs): Promise<void> {
  const order = accessOf(inputs);
  const say = (text: string): void => logProgress(inCluster(inputs.cluster, text));
  const runner = await startRun({ ...order, plan: repairWithin(order.permissions), command: "pulumi up", say });
  runs.set(inputs.cluster, { runner, order, waiting: new Set() });
}

/** Asks these nodes' servers once. */
async function askNow({ pool, trusted }: Run, nodes: readonly string[], kinds: readonly NodeResource[]): Promise<Seen> {
  const having = (kind: NodeResource, component: ComponentName): string[] =>
    nodes.filter((name) => kinds.includes(kind) && trusted.includes(name) && pool.hosts[name]?.components[component]);
  const unknownApiServers: Record<string, string> = {};
  const askServer = (name: string): Promise<string[]> =>
    pool
      .withApi(name, (api) => api.assertReady())
      .then(
        () => [name],
        (error: unknown) => ((unknownApiServers[name] = reasonOf(error)), []),
      );
  const [members, apiServers] = await Promise.all([
    Promise.all(having("EtcdMember", "etcd").map(async (name) => [name, await memberNow(pool, name)] as const)),
    Promise.all(having("ControlPlaneNode", "kube-apiserver").map(askServer)),
  ]);
  return { hosts: pool.hosts, members: Object.fromEntries(members), apiServers: apiServers.flat(), unknownApiServers };
}

async function conclude(cluster: string, runner: Runner): Promise<Facts> {
  const { run } = runner;
  const cores = run.spec.nodes.filter(isControlPlaneOrEtcd).map(({ name }) => name);
  const seen = await runner.finish(() => askNow(run, cores, ["EtcdMember", "ControlPlaneNode"]));
  await log("info", inCluster(cluster, summaryOf(runner, distroFor(run.observed).installer.unsupported.rollback)));
  const pending = pendingNodes(run);
  const health = run.health ?? (pending.length > 0 ? `pending: ${pending.join(", ")}` : "healthy");
  return {
    health,
    controlPlane: seen && controlPlaneOf(run.spec, seen),
    newestBackup: newestBackup(run.spec, { ...run.observed, hosts: run.pool.hosts }, Date.now()),
  };
}

async function finish(cluster: string, running: Running, endpoint?: string): Promise<Facts> {
  const { spec, pool } = running.runner.run;
  const facts = await (running.finishing ??= conclude(cluster, running.runner));
  return { ...facts, kubeconfig: exportKubeconfig(spec, pool.hosts, endpoint) };
}

/** One that does not work after its own last step may need another's. Its outputs are to say how it was left. */
async function advanceNode({ runner }: Running, kind: NodeResource, node: string): Promise<Facts> {
  const { run } = runner;
  const read = async (): Promise<Facts> => factsOf(kind, run.spec, await askNow(run, [node], [kind]), node);
  await runner.advance(`${kind}/${node}`);
  const hasServer = kind === "EtcdMember" || kind === "ControlPlaneNode";
  const before = factsOf(kind, run.spec, run.observed, node).status;
  const first = hasServer && before !== "healthy" ? undefined : await read();
  if (first && (!hasServer || first.status === "healthy")) return first;
  await runner.advanceToProof();
  return read();
}

/** Pulumi calls no further resource after a failure, which would leave another cluster half repaired. */
async function finishOthers(cluster: string): Promise<void> {
  failed.add(cluster);
  const others = [...runs].filter(([other]) => !failed.has(other));
  await Promise.all(
    others.map(([other, running]) =>
      finish(other, running).catch((error: unknown) => log("error", inCluster(other, messageOf(error)))),
    ),
  );
}

/** A step's failure goes to its own resource, also if Pulumi has yet to call that. */
async function blame(running: Running, own: ResourceId, { byOwner }: StageFailure): Promise<RepairError> {
  const uncalled = running.isReported ? [] : [...byOwner].filter(([owner]) => !running.waiting.has(owner));
  running.isReported = true;
  await Promise.all(uncalled.map(([owner, message]) => log("error", message, running.order.urns[owner])));
  const message = running.waiting.has(own) && byOwner.get(own);
  return new RepairError(
    message || `Not finished, because a step of ${someOf([...byOwner.keys()].map(nameOf))} failed.`,
  );
}

async function factsWithoutRun(kind: NodeResource, { cluster, node = "" }: Properties): Promise<Facts> {
  const read = async (): Promise<{ spec: Spec; seen: Seen }> => {
    const plan = await awaitPlan<RepairPlanInputs>("program", cluster);
    if (!plan) throw new RepairError(IN_PART);
    const access = accessOf(plan);
    const pool = poolFor(access, access.project);
    return { spec: access.spec, seen: await observeNodes(pool).finally(() => pool.close()) };
  };
  const reading = readings.get(cluster) ?? read();
  readings.set(cluster, reading);
  const { spec, seen } = await reading;
  return factsOf(kind, spec, seen, node);
}

async function advanceOwn(kind: SteppingKind, inputs: Properties): Promise<Facts> {
  const { cluster, node = "", repair } = inputs;
  if (kind === "RepairPlan" && repair) await start(inputs as Properties & RepairPlanInputs);
  const running = runs.get(cluster);
  if (!running && repair) throw new RepairError(IN_PART);
  const own = kind === "RepairPlan" || kind === "ClusterHealth" ? kind : (`${kind}/${node}` as const);
  if (!running?.isReported) running?.waiting.add(own);
  try {
    if (kind === "ClusterHealth") return running ? await finish(cluster, running, String(inputs.endpoint)) : {};
    if (kind !== "RepairPlan")
      return await (running ? advanceNode(running, kind, node) : factsWithoutRun(kind, inputs));
    await running?.runner.advance(own);
    const { spec, stack, project } = JSON.parse(String(inputs.order)) as Order;
    return { spec: JSON.stringify(spec), stack, project };
  } catch (error) {
    throw running && error instanceof StageFailure ? await blame(running, own, error) : error;
  } finally {
    running?.waiting.delete(own);
  }
}

/** Runs the cluster's plan until this resource's last step is done, and returns the resource's own outputs. */
export async function advance(kind: SteppingKind, inputs: Properties): Promise<Facts> {
  try {
    const facts = await advanceOwn(kind, inputs);
    const running = runs.get(inputs.cluster);
    // Another cluster has failed, so no further resource of this one is going to be called.
    if (running && failed.size > 0 && !failed.has(inputs.cluster)) await finish(inputs.cluster, running);
    return facts;
  } catch (error) {
    await finishOthers(inputs.cluster);
    throw error;
  } finally {
    await flushLog();
  }
}
