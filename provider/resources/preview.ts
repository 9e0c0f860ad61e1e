import * as pulumi from "@pulumi/pulumi";
import { digestOf, permissionsOf } from "../plan/approval.ts";
import { makePlan } from "../plan/plan.ts";
import { describeFindings } from "../plan/print.ts";
import type { Plan } from "../plan/step.ts";
import { describeProblem, describeRefusals } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { withRole } from "../spec/spec.ts";
import { inspect } from "../survey/inspect.ts";
import { exportKubeconfig } from "../survey/kubeconfig.ts";

export interface Preview extends Declaration {
  readonly plan: Plan;
  readonly digest: string;
  readonly order: string;
  readonly kubeconfig: string;
}

/** Says what is wrong, and stops the program if nothing may be done about it. */
async function report(plan: Plan, cluster: pulumi.Resource): Promise<void> {
  const findings = describeFindings(plan);
  if (findings) await pulumi.log.info(findings, cluster);
  // Hosts that are only off are no reason to fail a preview, but `up` has to wait for them.
  const waits = pulumi.runtime.isDryRun() && plan.refusals.length === 0;
  for (const warning of [...plan.warnings, ...(waits ? plan.holds : [])]) {
    await pulumi.log.warn(describeProblem(warning), cluster);
  }
  const objections = [...plan.refusals, ...(waits ? [] : plan.holds)];
  if (objections.length > 0) throw new pulumi.ResourceError(describeRefusals(objections), cluster, true);
}

export async function previewCluster(settings: unknown, cluster: pulumi.Resource): Promise<Preview> {
  const declaration = parseDeclaration(settings);
  const { spec, problems } = declaration;
  const facts = await inspect(declaration, findProject(), (found) => found);
  const plan = makePlan(spec, facts, problems);
  await report(plan, cluster);
  const masters = withRole(spec, "control-plane").map(({ name }) => facts.hosts[name]);
  return {
    ...declaration,
    plan,
    digest: digestOf(
      plan,
      Object.values(facts.hosts).map(({ lastRun }) => lastRun),
    ),
    order: JSON.stringify({ spec, permissions: permissionsOf(plan) }),
    kubeconfig: exportKubeconfig(masters, plan.endpoint),
  };
}
