import { RepairError } from "../problem.ts";
import { pendingNodes } from "../run/cluster.ts";
import { repairWithin } from "../run/repair.ts";
import { Runner } from "../run/runner.ts";
import { findProject } from "../spec/project.ts";
import type { Credentials, Spec } from "../spec/spec.ts";
import { exportKubeconfig } from "../survey/kubeconfig.ts";
import type { CommonInputs, HealthInputs, NodeInputs, RepairPlanInputs, ResourceKind } from "./inputs.ts";

/** All handlers of one `pulumi up` share a process, and so a runner for each cluster. */
const runners = new Map<string, Runner>();

/** A provider outlives a killed Pulumi. Ours must not go on repairing, or hold the lock, with nobody watching. */
function exitWithParent(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid !== parent && process.exit(1), 200).unref();
  process.stdout.on("error", () => process.exit(1));
  process.on("exit", () => runners.forEach(({ run }) => run.fleet.close()));
}

async function start({ cluster, order, credentials }: RepairPlanInputs): Promise<void> {
  if (runners.size === 0) exitWithParent();
  const { spec, permissions } = JSON.parse(order) as { spec: Spec; permissions: string[] };
  const runner = await Runner.start({
    spec,
    plan: repairWithin(permissions),
    command: "pulumi up",
    credentials: JSON.parse(credentials) as Credentials,
    project: findProject(),
    say: (text) => console.log(text),
  });
  runners.set(cluster, runner);
}

/** Runs the cluster's plan until this resource's last step is done, and returns the resource's own outputs. */
export async function advance(kind: ResourceKind, inputs: CommonInputs): Promise<Record<string, string>> {
  if (kind === "RepairPlan") await start(inputs as RepairPlanInputs);
  const runner = runners.get(inputs.cluster);
  if (!runner) {
    throw new RepairError("A repair cannot run in part. Nothing was changed. Run `pulumi up` without --target.");
  }
  await runner.advance(
    kind === "RepairPlan" || kind === "ClusterHealth" ? kind : `${kind}/${(inputs as NodeInputs).node}`,
  );
  if (kind !== "ClusterHealth") return {};
  const pending = pendingNodes(runner.run);

  return {
    health: pending.length > 0 ? `pending: ${pending.join(", ")}` : "healthy",
    kubeconfig: exportKubeconfig(runner.run.spec, runner.run.fleet.hosts, (inputs as HealthInputs).endpoint),
  };
}
