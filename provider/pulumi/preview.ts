import * as pulumi from "@pulumi/pulumi";
import { exportKubeconfig } from "../analyze/kubeconfig.ts";
import { exportState } from "../clients/pulumi.ts";
import { distroFor, makePlan, noteIfSettled } from "../engine.ts";
import type { Observed } from "../model/observed.ts";
import { HostPool } from "../observe/host-pool.ts";
import { beyond, type Permission } from "../operations/permission.ts";
import {
  describeUnprinted,
  digestOf,
  grantOf,
  listPermissions,
  permissionsOf,
  ruleWithoutApi,
} from "../plan/approval.ts";
import { commandPermissions, describeCommands, type HookContext, skippedCommands } from "../plan/commands.ts";
import { describeFindings, describeOutlook, describePlan } from "../plan/print.ts";
import { healthOf } from "../plan/result.ts";
import { beyondSettingUp } from "../plan/unseen.ts";
import { describeProblem, describeRefusals } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { locateAndInspect } from "./last-addresses.ts";
import { noteShown, type Shown, takeShown } from "./shown.ts";

export interface Preview extends Declaration, HookContext {
  readonly lastRun: string;
  /** By node, where it is moving from. */
  readonly formerAddresses: Readonly<Record<string, string>>;
  readonly digest: string;
  /** For an `up` that has no step, and so no proof. */
  readonly health: string;
  readonly order: string;
  readonly kubeconfig: string;
}

/**
 * Fails the program with one message, and declares nothing further.
 * A rejected Output would be reported again, wrapped, by every input that depends on it.
 */
function fail(message: string, cluster: pulumi.Resource): Promise<never> {
  // Given an error with a stack, Pulumi inspects it and every resource that it leads to, which takes half a minute.
  void Promise.reject(Object.assign(new pulumi.ResourceError(message, cluster, true), { stack: "" }));
  return new Promise(() => undefined);
}

/**
 * Steps are printed rather than kept as inputs, which would go stale.
 * They share one message with the findings, because Pulumi lists different resources' messages in no fixed order.
 */
async function report(
  preview: Preview,
  observed: Observed,
  withSteps: boolean,
  cluster: pulumi.Resource,
): Promise<void> {
  const { plan, spec } = preview;
  const previewing = pulumi.runtime.isDryRun();
  const text = [
    plan.caveat,
    describeFindings(plan),
    describeOutlook(plan),
    ...(withSteps ? [describePlan(plan, spec), ruleWithoutApi(plan, observed), describeCommands(preview)] : []),
  ]
    .filter(Boolean)
    .join("\n\n");
  if (text) await pulumi.log.info(text, cluster);
  // Until it ends, Pulumi shows only a message's first line, and the log of an update that is killed would lack its plan.
  const isNew = !previewing && withSteps && plan.stages.length > 0;
  for (const line of isNew ? text.split("\n").slice(1).filter(Boolean) : [])
    await pulumi.log.info(line, cluster, undefined, true);
  // Hosts that are only off are no reason to fail a preview, but `up` has to wait for them.
  const waits = previewing && plan.refusals.length === 0;
  for (const warning of [...plan.warnings, ...skippedCommands(preview), ...(waits ? plan.holds : [])]) {
    await pulumi.log.warn(describeProblem(warning), cluster);
  }
  const objections = [...plan.refusals, ...(waits ? [] : plan.holds)];
  if (objections.length > 0) await fail(describeRefusals(objections), cluster);
}

/** Why the update must not go on, given what its preview showed. */
function objectionTo(update: Preview, observed: Observed, shown: Shown): string | undefined {
  const { plan, spec } = update;
  if ("granted" in shown) {
    const unprinted = beyond(shown.granted, [...permissionsOf(plan), ...commandPermissions(update)]);
    return unprinted.length > 0 ? describeUnprinted(unprinted) : undefined;
  }
  const unseen = beyondSettingUp(distroFor(observed), plan, spec, observed, shown.unknown);
  if (unseen.length === 0) return undefined;
  return describeProblem({
    found: `The preview could show no steps, and the cluster needs more than new nodes set up: ${listPermissions(unseen)}.`,
    remedy: "Nothing was changed on it. Run `pulumi up` again, whose preview can show them now.",
  });
}

function stateOfThisStack(): Promise<string> {
  const organisation = pulumi.getOrganization();
  // A backend without organisations has this placeholder.
  const stack = organisation === "organization" ? pulumi.getStack() : `${organisation}/${pulumi.getStack()}`;
  return exportState(findProject(), stack);
}

export async function previewCluster(name: string, settings: unknown, cluster: pulumi.Resource): Promise<Preview> {
  const declaration = parseDeclaration(settings);
  const previewing = pulumi.runtime.isDryRun();
  const note = async (found: Observed, pool: HostPool): Promise<void> => {
    const warnings = previewing || declaration.problems.length > 0 ? [] : await noteIfSettled(found, pool);
    for (const warning of warnings) await pulumi.log.warn(describeProblem(warning), cluster);
  };
  const { spec, observed } = await locateAndInspect(declaration, findProject(), stateOfThisStack, name, note);
  const plan = makePlan(spec, observed, declaration.problems);
  const lastRuns = Object.values(observed.hosts)
    .map(({ lastRun }) => lastRun)
    .sort();
  const hooks = { plan, commands: declaration.commands, reached: Object.keys(observed.hosts) };
  const names = spec.nodes.map((node) => node.name);
  const shown = previewing ? undefined : takeShown(name, names);
  const confirmed = shown && "granted" in shown ? shown.granted : undefined;
  const permissions: readonly Permission[] = confirmed ?? [
    ...grantOf(plan, spec, observed),
    ...commandPermissions(hooks),
  ];
  const preview = {
    ...declaration,
    ...hooks,
    lastRun: lastRuns.at(-1) ?? "",
    formerAddresses: { ...plan.movedFrom, ...observed.network?.foundAt },
    digest: digestOf(plan, lastRuns),
    health: healthOf(plan),
    order: JSON.stringify({ spec, permissions }),
    kubeconfig: exportKubeconfig(spec, observed.hosts, plan.endpoint),
  };
  await report(preview, observed, !confirmed, cluster);
  if (previewing) noteShown(name, { granted: permissions });
  // Before any resource is registered, so that not even a `before` command runs.
  const objection = shown && objectionTo(preview, observed, shown);
  return objection ? fail(objection, cluster) : preview;
}
