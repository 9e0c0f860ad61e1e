import { createHash } from "node:crypto";
import { lacksComponents } from "../analyze/nodes.ts";
import { callersIn } from "../analyze/workloads/traffic.ts";
import { unique, uniqueBy } from "../collections.ts";
import { splitBrain } from "../diagnose/causes/split-brain.ts";
import { faultsAmong } from "../diagnose/finding.ts";
import { CONTROLLERS } from "../model/component.ts";
import type { Observed } from "../model/observed.ts";
import { valueIn } from "../model/workloads.ts";
import { ownersOf } from "../operations/operation.ts";
import { type Permission, toRestart, toSetUp } from "../operations/permission.ts";
import { describeProblem, someOf } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import type { Plan } from "./result.ts";

/** Step 0 of every plan. */
export const STANDING_RULE =
  "lock the cluster and read it again; halt if it then needs anything that is not shown here";

const SEEN_BY_API = ["kubelet", ...CONTROLLERS] as const;
const NAMED = 12;

/** The nodes whose kubelets and controllers may show as down by the time that the cluster is locked. Only the API tells, and it is slow to. */
function nodesInDoubt(plan: Plan, { api, apiServers, hosts, workloads }: Observed): string[] {
  if (plan.stages.length === 0) return [];
  if (!api) return Object.keys(hosts);
  // Any kubelet may be reporting to the API server of a second etcd cluster.
  if (plan.findings.some(({ reason, node = "" }) => reason === splitBrain.reason && apiServers.includes(node)))
    return Object.keys(hosts).filter((name) => hosts[name]?.components.kubelet);
  const cutOff = callersIn(valueIn(workloads?.traffic))
    .filter(({ calls }) => calls.some(({ to, outcome }) => to === "endpoint" && outcome !== "answered"))
    .map(({ node }) => node);
  const stillReady = cutOff.filter((node) => api.nodes.some(({ name, ready }) => name === node && ready));
  return stillReady.length > 0 && permissionsOf(plan).length > 0 ? stillReady : [];
}

export function ruleOfRestarts(plan: Plan, observed: Observed): string | undefined {
  const nodes = nodesInDoubt(plan, observed);
  if (nodes.length === 0) return undefined;
  return observed.api
    ? `The API may not be hearing from ${someOf(nodes)}. If by step 0 it shows a kubelet, scheduler or controller manager there as down, that restarts too.`
    : "If the API is back by step 0, the kubelets, schedulers and controller managers that it shows as down restart too.";
}

/** All that a plan does beyond waiting, backing up and proving. */
export function permissionsOf({ stages }: Plan): Permission[] {
  return uniqueBy(
    stages.flat().flatMap((one) => one.operation.permissions(one)),
    ({ id }) => id,
  );
}

/** What printing a plan allows: its steps, and the rules that are printed with them. */
export function grantOf(plan: Plan, spec: Spec, observed: Observed): Permission[] {
  if (plan.stages.length === 0) return [];
  const restarts = nodesInDoubt(plan, observed).flatMap((name) =>
    SEEN_BY_API.filter((component) => observed.hosts[name]?.components[component]).map((component) =>
      toRestart(name, component),
    ),
  );
  // A host that joins is given what it lacks, and its `before` command changes what that is.
  const prepared = spec.nodes
    .filter((node) => node.awaitsCommand && lacksComponents(node, observed))
    .map(({ name }) => toSetUp(name));
  // Sorted, since a saved plan of Pulumi's compares this list.
  const all = uniqueBy([...permissionsOf(plan), ...restarts, ...prepared], ({ id }) => id);
  return all.sort((left, right) => (left.id < right.id ? -1 : 1));
}

/** What removes something comes first, since a long list is cut short. */
export function listPermissions(permissions: readonly Permission[]): string {
  const weightiest = permissions.toSorted((left, right) => Number(right.removes ?? 0) - Number(left.removes ?? 0));
  const texts = unique(weightiest.map(({ text }) => text));
  return texts.slice(0, NAMED).join("; ") + (texts.length > NAMED ? `; and ${texts.length - NAMED} more` : "");
}

export function describeUnprinted(unprinted: readonly Permission[]): string {
  return describeProblem({
    found: `The cluster has changed since the plan was printed; it would now also take: ${listPermissions(unprinted)}.`,
    remedy: "Nothing was changed. Run `pulumi up` again.",
  });
}

/**
 * Names one run of one plan, so a saved plan of Pulumi's fits only these very steps.
 * With the hosts' last runs in it, the same repair made a second time gets another id.
 */
export function digestOf(plan: Plan, lastRuns: readonly string[]): string {
  // A move that waits for the next boot has no steps, not even the proof, and bad health must still show.
  if (plan.stages.length + plan.holds.length + faultsAmong(plan.findings).length === 0) return "";
  const order = plan.stages.map((stage) =>
    stage.flatMap((one) => ownersOf(one).map((owner) => `${owner} ${one.operation.name}`)).sort(),
  );
  const essence = JSON.stringify([
    permissionsOf(plan)
      .map(({ id }) => id)
      .sort(),
    order,
    lastRuns.toSorted(),
  ]);
  return createHash("sha256").update(essence).digest("hex").slice(0, 10);
}
