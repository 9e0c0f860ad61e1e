import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { digestOf, permissionsOf } from "../plan/approval.ts";
import { describeCommands, type Occasion, skippedCommands } from "../plan/commands.ts";
import { makePlan } from "../plan/plan.ts";
import { describeFindings, describePlan } from "../plan/print.ts";
import { describeProblem, describeRefusals } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { exportKubeconfig } from "../survey/kubeconfig.ts";
import { locateAndInspect } from "./last-addresses.ts";

export interface Preview extends Declaration, Occasion {
  readonly lastRun: string;
  /** By node, where it is moving from. */
  readonly formerAddresses: Readonly<Record<string, string>>;
  readonly digest: string;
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
async function report(preview: Preview, cluster: pulumi.Resource): Promise<void> {
  const { plan, spec } = preview;
  const previewing = pulumi.runtime.isDryRun();
  const text = [
    plan.caveat,
    describeFindings(plan),
    ...(previewing ? [describePlan(plan, spec), describeCommands(preview)] : []),
  ]
    .filter(Boolean)
    .join("\n\n");
  if (text) await pulumi.log.info(text, cluster);
  // Hosts that are only off are no reason to fail a preview, but `up` has to wait for them.
  const waits = previewing && plan.refusals.length === 0;
  for (const warning of [...plan.warnings, ...skippedCommands(preview), ...(waits ? plan.holds : [])]) {
    await pulumi.log.warn(describeProblem(warning), cluster);
  }
  const objections = [...plan.refusals, ...(waits ? [] : plan.holds)];
  if (objections.length > 0) await fail(describeRefusals(objections), cluster);
}

async function exportState(): Promise<string> {
  const organisation = pulumi.getOrganization();
  // A backend without organisations has this placeholder.
  const stack = organisation === "organization" ? pulumi.getStack() : `${organisation}/${pulumi.getStack()}`;
  const options = { cwd: findProject(), maxBuffer: Infinity, timeout: 30_000 };
  return (await promisify(execFile)("pulumi", ["stack", "export", "--stack", stack], options)).stdout;
}

export async function previewCluster(name: string, settings: unknown, cluster: pulumi.Resource): Promise<Preview> {
  const declaration = parseDeclaration(settings);
  const { spec, facts } = await locateAndInspect(declaration, findProject(), exportState, name);
  const plan = makePlan(spec, facts, declaration.problems);
  const lastRuns = Object.values(facts.hosts)
    .map(({ lastRun }) => lastRun)
    .sort();
  const preview = {
    ...declaration,
    plan,
    reached: Object.keys(facts.hosts),
    lastRun: lastRuns.at(-1) ?? "",
    formerAddresses: { ...plan.movedFrom, ...facts.network?.foundAt },
    digest: digestOf(plan, lastRuns),
    order: JSON.stringify({ spec, permissions: permissionsOf(plan) }),
    kubeconfig: exportKubeconfig(spec, facts.hosts, plan.endpoint),
  };
  await report(preview, cluster);
  return preview;
}
