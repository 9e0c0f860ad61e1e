import * as pulumi from "@pulumi/pulumi";
import { digestOf, permissionsOf } from "../plan/approval.ts";
import { makePlan } from "../plan/plan.ts";
import { describeFindings, describePlan } from "../plan/print.ts";
import type { Plan } from "../plan/step.ts";
import { describeProblem, describeRefusals } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { type Spec } from "../spec/spec.ts";
import { exportKubeconfig } from "../survey/kubeconfig.ts";
import { locateAndInspect } from "./last-addresses.ts";

export interface Preview extends Declaration {
  readonly plan: Plan;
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
async function report(plan: Plan, spec: Spec, cluster: pulumi.Resource): Promise<void> {
  const previewing = pulumi.runtime.isDryRun();
  const text = [plan.caveat, describeFindings(plan), previewing && describePlan(plan, spec)]
    .filter(Boolean)
    .join("\n\n");
  if (text) await pulumi.log.info(text, cluster);
  // Hosts that are only off are no reason to fail a preview, but `up` has to wait for them.
  const waits = previewing && plan.refusals.length === 0;
  for (const warning of [...plan.warnings, ...(waits ? plan.holds : [])]) {
    await pulumi.log.warn(describeProblem(warning), cluster);
  }
  const objections = [...plan.refusals, ...(waits ? [] : plan.holds)];
  if (objections.length > 0) await fail(describeRefusals(objections), cluster);
}

export async function previewCluster(settings: unknown, cluster: pulumi.Resource): Promise<Preview> {
  const declaration = parseDeclaration(settings);
  const { spec, facts } = await locateAndInspect(declaration, findProject());
  const plan = makePlan(spec, facts, declaration.problems);
  await report(plan, spec, cluster);

  return {
    ...declaration,
    plan,
    digest: digestOf(
      plan,
      Object.values(facts.hosts).map(({ lastRun }) => lastRun),
    ),
    order: JSON.stringify({ spec, permissions: permissionsOf(plan) }),
    kubeconfig: exportKubeconfig(spec, facts.hosts, plan.endpoint),
  };
}
