// Joins the layers to the distributions, for the front ends.

import { withFilesPutBack } from "./analyze/files/put-back.ts";
import { newestLedger } from "./analyze/ledger.ts";
import { lacksComponents } from "./analyze/nodes.ts";
import { faultsAmong, outlineFaults } from "./diagnose/finding.ts";
import type { Distro } from "./distros/distro.ts";
import { DISTROS } from "./distros/index.ts";
import { type Planner, Runner, type RunRequest } from "./execute/runner.ts";
import type { Layout } from "./model/layout.ts";
import type { Observed } from "./model/observed.ts";
import type { PastRun } from "./model/past-run.ts";
import { HostPool } from "./observe/host-pool.ts";
import { type Depth, inspectWith, observeTo } from "./observe/inspect.ts";
import { beyond, type Permission } from "./operations/permission.ts";
import { noteWorking } from "./operations/support/note-working.ts";
import { describeUnprinted, permissionsOf } from "./plan/approval.ts";
import { planWith } from "./plan/plan.ts";
import type { Plan } from "./plan/result.ts";
import { planRollbackWith, type Rollback } from "./plan/rollback/rollback.ts";
import { describeRefusals, type Problem, RepairError } from "./problem.ts";
import type { Declaration } from "./spec/parse.ts";
import type { Spec } from "./spec/spec.ts";

export function distroFor({ distro }: { readonly distro: Pick<Layout, "name"> }): Distro {
  return DISTROS.supported.find(({ name }) => name === distro.name) ?? DISTROS.fallback;
}

export function poolFor({ spec, credentials }: Pick<Declaration, "spec" | "credentials">, project: string): HostPool {
  return new HostPool({ spec, credentials, project }, DISTROS);
}

/** Connects to the declared hosts, reads the cluster, and hangs up once `use` is done with it. */
export function inspect<T>(
  declaration: Pick<Declaration, "spec" | "credentials">,
  project: string,
  use: (observed: Observed, pool: HostPool) => T | Promise<T>,
  depth: Depth = {},
): Promise<T> {
  return inspectWith(poolFor(declaration, project), use, depth);
}

/** What it takes to get from what was observed to the declared cluster. Pure. `mistakes` are those in the stack file. */
export function makePlan(spec: Spec, observed: Observed, mistakes: readonly Problem[] = []): Plan {
  return planWith(distroFor(observed), spec, observed, mistakes);
}

export function planRollback(spec: Spec, observed: Observed, repair: readonly PastRun[]): Rollback {
  return planRollbackWith(distroFor(observed).installer, spec, observed, repair);
}

export function startRun(order: RunRequest): Promise<Runner> {
  return Runner.start(new HostPool(order, DISTROS), order);
}

/** Plans the repair again, and stops at anything beyond what the printed plan said it would change. */
export function repairWithin(granted: readonly Permission[]): Planner {
  return async (pool) => {
    const { spec } = pool;
    // The preview has listed what the search finds, so it is repeated only to act on it.
    const scan = { search: spec.rewrite.length > 0 || spec.restartPods };
    const observed = await observeTo(pool, { scan, workloads: true });
    // The nodes' `before` commands have run by now, so no check waits for them any longer.
    const plan = makePlan({ ...spec, nodes: spec.nodes.map((node) => ({ ...node, awaitsCommand: false })) }, observed);
    const note = spec.nodes.some((node) => node.awaitsCommand) ? "\nOnly your before commands have run." : "";
    const objections = [...plan.refusals, ...plan.holds];
    if (objections.length > 0) throw new RepairError(describeRefusals(objections) + note);
    const unprinted = beyond(granted, permissionsOf(plan));
    if (unprinted.length > 0) throw new RepairError(describeUnprinted(unprinted) + note);
    return { observed: withFilesPutBack(spec, observed), stages: plan.stages, faults: outlineFaults(plan.findings) };
  };
}

/** For an `up` that has nothing to repair: labels and settings may have changed since the last, and are noted as they are. */
export async function noteIfSettled(observed: Observed, pool: HostPool): Promise<Problem[]> {
  const { spec } = pool;
  const ledger = newestLedger(spec, observed.hosts);
  // A repair should not wait for a second plan.
  const isUnsettled = spec.nodes.some(
    (node) => !node.absent && (ledger?.nodes[node.name]?.address !== node.address || lacksComponents(node, observed)),
  );
  if (!ledger || !observed.api || isUnsettled) return [];
  const { stages, findings, refusals, holds } = makePlan(spec, observed);
  if (stages.length + faultsAmong(findings).length + refusals.length + holds.length > 0) return [];
  return noteWorking(pool, Object.keys(observed.hosts), ledger, observed.api);
}
