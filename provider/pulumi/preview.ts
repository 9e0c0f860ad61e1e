import * as pulumi from "@pulumi/pulumi";
import { newestBackup } from "../analyze/backups/list.ts";
import { exportKubeconfig } from "../analyze/kubeconfig.ts";
import { exportState } from "../clients/pulumi.ts";
import { distroFor, makePlan, noteIfSettled } from "../engine.ts";
import { hashOf, toUtf8 } from "../formats/text.ts";
import type { NewestBackup } from "../model/newest-backup.ts";
import type { Observed } from "../model/observed.ts";
import type { ResourceId } from "../model/resources.ts";
import { HostPool } from "../observe/host-pool.ts";
import { beyond, type Permission } from "../operations/permission.ts";
import {
  describeUnprinted,
  digestOf,
  grantOf,
  listPermissions,
  permissionsOf,
  ruleOfRestarts,
} from "../plan/approval.ts";
import { commandPermissions, describeCommands, type HookContext, skippedCommands } from "../plan/commands.ts";
import { describeFindings, describeOutlook, describePlan } from "../plan/print.ts";
import { healthOf } from "../plan/result.ts";
import { beyondSettingUp } from "../plan/unseen.ts";
import { describeProblem, describeRefusals } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { controlPlaneOf } from "./facts.ts";
import { inCluster, type Order } from "./inputs.ts";
import { locateAndInspect } from "./last-addresses.ts";
import type { ControlPlaneHost, Repair } from "./outputs.ts";
import { repairsOf } from "./repairs.ts";
import { fail } from "./workarounds/fail.ts";
import { isInline } from "./workarounds/pulumi-process.ts";
import { noteShown, type Shown, takeShown } from "./workarounds/shown.ts";

export interface Preview extends Declaration, HookContext {
  readonly lastRun: string;
  /** By node, where it is moving from. */
  readonly formerAddresses: Readonly<Record<string, string>>;
  readonly digest: string;
  /** For an `up` that has no step, and so no proof. */
  readonly health: string;
  readonly order: string;
  readonly repairs: Readonly<Partial<Record<ResourceId, Repair>>>;
  /** As it is before the repair. */
  readonly controlPlane: Readonly<Record<string, ControlPlaneHost>>;
  readonly newestBackup?: NewestBackup;
  readonly kubeconfig: string;
}

/** Pulumi lists different resources' messages in no fixed order, so the findings and the steps are one message. */
async function report(
  name: string,
  preview: Preview,
  observed: Observed,
  isConfirmed: boolean,
  cluster: pulumi.Resource,
): Promise<void> {
  const { plan, spec } = preview;
  const previewing = pulumi.runtime.isDryRun();
  // Hosts that are only off are no reason to fail a preview, but `up` has to wait for them.
  const waits = previewing && plan.refusals.length === 0;
  const objections = [...plan.refusals, ...(waits ? [] : plan.holds)];
  const warnings = [...plan.warnings, ...skippedCommands(preview), ...(waits ? plan.holds : [])].map(describeProblem);
  const parts = [
    plan.caveat,
    describeFindings(plan),
    describeOutlook(plan),
    describePlan(plan, spec),
    ruleOfRestarts(plan, observed),
    describeCommands(preview),
  ];
  const text = parts.filter(Boolean).join("\n\n");
  if (previewing || plan.stages.length === 0) {
    if (text) await pulumi.log.info(text, cluster);
    for (const warning of warnings) await pulumi.log.warn(warning, cluster);
  } else if (!isConfirmed) {
    // As they come, and on the stack: at the end they would be stale, and after a kill they would be missing.
    const lines = inCluster(name, text).split("\n").filter(Boolean);
    await Promise.all(lines.map((line) => pulumi.log.info(line, undefined, undefined, true)));
    for (const warning of warnings) await pulumi.log.warn(inCluster(name, warning));
  }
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

function thisStack(): string {
  const organisation = pulumi.getOrganization();
  // A backend without organisations has this placeholder.
  return organisation === "organization" ? pulumi.getStack() : `${organisation}/${pulumi.getStack()}`;
}

/** What the program knows of a cluster, beside its settings. */
export interface Context {
  readonly name: string;
  readonly resource: pulumi.Resource;
  readonly isFromStack: boolean;
  readonly urnOf: (resource: ResourceId) => string;
}

export async function previewCluster(
  settings: unknown,
  { name, resource: cluster, isFromStack, urnOf }: Context,
): Promise<Preview> {
  const project = isInline() ? process.cwd() : findProject();
  const declaration = parseDeclaration(settings);
  const previewing = pulumi.runtime.isDryRun();
  const note = async (found: Observed, pool: HostPool): Promise<void> => {
    const warnings = previewing || declaration.problems.length > 0 ? [] : await noteIfSettled(found, pool);
    for (const warning of warnings) await pulumi.log.warn(describeProblem(warning), cluster);
  };
  const { spec, observed } = await locateAndInspect(
    declaration,
    project,
    () => exportState(project, thisStack()),
    name,
    note,
  );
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
  const digest = digestOf(plan, lastRuns);
  const repairs = repairsOf(plan, spec, digest);
  const order: Order = {
    spec,
    permissions,
    stack: isFromStack ? thisStack() : undefined,
    project: isInline() ? project : undefined,
    urns: Object.fromEntries(Object.keys(repairs).map((id) => [id, urnOf(id as ResourceId)])),
    repairs: hashOf(toUtf8(JSON.stringify(repairs))),
  };
  const preview = {
    ...declaration,
    ...hooks,
    lastRun: lastRuns.at(-1) ?? "",
    formerAddresses: { ...plan.movedFrom, ...observed.network?.foundAt },
    digest,
    repairs,
    controlPlane: controlPlaneOf(spec, observed),
    newestBackup: newestBackup(spec, observed, observed.now),
    health: healthOf(plan),
    order: JSON.stringify(order),
    kubeconfig: exportKubeconfig(spec, observed.hosts, plan.endpoint),
  };
  await report(name, preview, observed, Boolean(confirmed), cluster);
  if (previewing) noteShown(name, { granted: permissions });
  // Before any resource is registered, so that not even a `before` command runs.
  const objection = shown && objectionTo(preview, observed, shown);
  return objection ? fail(objection, cluster) : preview;
}
