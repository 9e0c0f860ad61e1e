import { makePlan } from "../plan/plan.ts";
import { describeFindings } from "../plan/print.ts";
import { describeProblem } from "../problem.ts";
import { parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import type { Facts } from "../survey/facts.ts";
import { inspect } from "../survey/inspect.ts";
import { readSettings } from "./stack.ts";
import { table } from "./table.ts";

function row(node: NodeSpec, facts: Facts): string[] {
  const { name, roles } = node;
  const member = facts.members[name];
  const object = facts.api?.nodes.find((one) => one.name === name);
  const seen = (state: string): string => (name in facts.hosts ? state : "unknown");
  return [
    name,
    node.address || "-",
    node.absent ? "absent" : roles.join(",") || "-",
    name in facts.hosts ? "ok" : facts.noAccess[name]?.silent === false ? "refused" : "no answer",
    roles.includes("etcd")
      ? seen(member?.serving ? (member.status?.leader ? "leader" : "follower") : member ? "down" : "none")
      : "-",
    roles.includes("control-plane") ? seen(facts.apiServers.includes(name) ? "ready" : "down") : "-",
    object ? (object.ready ? "Ready" : "NotReady") : runsKubelet(node) ? (facts.api ? "none" : "unknown") : "-",
  ];
}

export async function status(stack: string | undefined): Promise<number> {
  const project = findProject();
  const declaration = parseDeclaration(await readSettings(project, stack));
  const { spec, problems } = declaration;
  const facts = await inspect(declaration, project, (found) => found);
  const plan = makePlan(spec, facts, problems);
  const report = [
    table([["NAME", "ADDRESS", "ROLES", "SSH", "ETCD", "API", "NODE"], ...spec.nodes.map((node) => row(node, facts))]),
    plan.caveat,
    describeFindings(plan),
    [
      ...plan.warnings.map((warning) => `warning: ${describeProblem(warning)}`),
      ...[...plan.refusals, ...plan.holds].map((refusal) => `error: ${describeProblem(refusal)}`),
    ].join("\n"),
  ];
  console.log(report.filter(Boolean).join("\n\n"));
  return plan.findings.length + plan.refusals.length + plan.holds.length > 0 ? 1 : 0;
}
