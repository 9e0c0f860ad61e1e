import { styleText } from "node:util";
import { faultsAmong, type Finding } from "../../diagnose/finding.ts";
import { describeFindings, describeOutlook, listed } from "../../plan/print.ts";
import { healthOf, type Plan } from "../../plan/result.ts";
import { printable } from "../../report/printable.ts";
import { nodeTable } from "../status/describe.ts";
import type { Summary } from "../status/summary.ts";

const MOST_EVIDENCE = 3;

function withEvidence(finding: Finding): Finding {
  const { evidence, message, details = [] } = finding;
  const lines = evidence
    .filter(({ saw }) => ![message, ...details].some((line) => line.includes(saw)))
    .map(({ node, source, saw }) => `${source}${node ? ` on ${node}` : ""}: ${saw}`);
  const more = lines.length > MOST_EVIDENCE ? [`and ${lines.length - MOST_EVIDENCE} more`] : [];
  return { ...finding, details: [...lines.slice(0, MOST_EVIDENCE), ...more, ...details] };
}

/** Causes with their evidence, then risks, then what to do. */
export function describeCheck(summary: Summary, plan: Plan, blindSpot: string, commands: readonly string[]): string {
  const detailed = new Map(plan.findings.map((finding) => [finding, withEvidence(finding)]));
  const findings = [...detailed.values()].map((one) =>
    Object.assign(one, { explainedBy: one.explainedBy && detailed.get(one.explainedBy) }),
  );
  const health = healthOf(plan);
  const headings = {
    healthy: "The cluster is healthy.",
    unhealthy: "",
    unknown: "Whether the cluster works could not be told.",
  };
  const verdict = faultsAmong(findings).length > 0 ? describeFindings({ ...plan, findings }) : headings[health];
  const repair =
    commands.length > 0 ? ["To repair it, in an empty folder:", ...commands.map((one) => `  ${one}`)].join("\n") : "";
  const rest = [
    blindSpot,
    describeOutlook(plan),
    listed(
      "Warnings:",
      plan.warnings.filter(({ found }) => !verdict.includes(found)),
    ),
    listed("To settle first:", [...plan.refusals, ...plan.holds]),
    repair,
  ];
  return [
    nodeTable(summary),
    printable(summary.caveat ?? ""),
    printable(verdict).replace(/^.+/, (title) => styleText(health === "healthy" ? "green" : "red", title)),
    ...rest.map(printable),
  ]
    .filter(Boolean)
    .join("\n\n");
}
