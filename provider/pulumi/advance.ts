import { setFlagsFromString } from "node:v8";
import { exportKubeconfig } from "../analyze/kubeconfig.ts";
import { repairWithin, startRun } from "../engine.ts";
import type { Runner } from "../execute/runner.ts";
import type { Permission } from "../operations/permission.ts";
import { pendingNodes } from "../operations/support/cluster.ts";
import { messageOf, RepairError } from "../problem.ts";
import { findProject } from "../spec/project.ts";
import type { Credentials, Spec } from "../spec/spec.ts";
import {
  type CommonInputs,
  type HealthInputs,
  type NodeInputs,
  type RepairPlanInputs,
  STACK_CLUSTER,
  type SteppingKind,
} from "./inputs.ts";

/** All handlers of one `pulumi up` share a process, and so a runner for each cluster. */
const runners = new Map<string, Runner>();
const failed = new Set<string>();

// Where memory is plentiful, V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString("--heap-growing-percent=30");

// A provider outlives a killed Pulumi. Ours must not go on repairing, or hold the lock, with nobody watching.
// Its parent is the launcher's shell, which lives on too, but only Pulumi holds the other end of its input.
process.stdin.on("end", () => process.exit(1)).resume();
process.stdout.on("error", () => process.exit(1));
process.on("exit", () => runners.forEach(({ run }) => run.pool.close()));

/** All lines appear on the stack's row, so they name their cluster, unless it is the one that a stack file declares. */
function voiceOf(cluster: string): (text: string) => void {
  return (text) => console.log(cluster === STACK_CLUSTER ? text : text.replace(/^/gm, () => `${cluster}: `));
}

async function start({ cluster, order, credentials }: RepairPlanInputs): Promise<void> {
  const { spec, permissions } = JSON.parse(order) as { spec: Spec; permissions: Permission[] };
  const runner = await startRun({
    spec,
    plan: repairWithin(permissions),
    command: "pulumi up",
    credentials: JSON.parse(credentials) as Credentials,
    project: findProject(),
    say: voiceOf(cluster),
  });
  runners.set(cluster, runner);
}

/** Pulumi calls no further resource after a failure, which would leave another cluster half repaired. */
async function finishOthers(cluster: string): Promise<void> {
  failed.add(cluster);
  const others = [...runners].filter(([other]) => !failed.has(other));
  await Promise.all(
    others.map(([, runner]) => runner.advance("ClusterHealth").catch((error) => runner.run.say(messageOf(error)))),
  );
}

async function advanceOwn(kind: SteppingKind, inputs: CommonInputs): Promise<Runner> {
  if (kind === "RepairPlan") await start(inputs as RepairPlanInputs);
  const runner = runners.get(inputs.cluster);
  if (!runner) {
    throw new RepairError("A repair cannot run in part. Nothing was changed. Run `pulumi up` without --target.");
  }
  const own =
    kind === "RepairPlan" || kind === "ClusterHealth" ? kind : (`${kind}/${(inputs as NodeInputs).node}` as const);
  await runner.advance(failed.size > 0 ? "ClusterHealth" : own);
  return runner;
}

/** Runs the cluster's plan until this resource's last step is done, and returns the resource's own outputs. */
export async function advance(kind: SteppingKind, inputs: CommonInputs): Promise<Record<string, string>> {
  const { run } = await advanceOwn(kind, inputs).catch(async (error: unknown) => {
    await finishOthers(inputs.cluster);
    throw error;
  });
  if (kind !== "ClusterHealth") return {};
  const pending = pendingNodes(run);

  return {
    health: run.health ?? (pending.length > 0 ? `pending: ${pending.join(", ")}` : "healthy"),
    kubeconfig: exportKubeconfig(run.spec, run.pool.hosts, (inputs as HealthInputs).endpoint),
  };
}
