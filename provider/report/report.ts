import { analyze } from "../analyze/analyze.ts";
import { describeFaults } from "../diagnose/finding.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { Observed } from "../model/observed.ts";
import { type PreviewedFile, FilePreview } from "../operations/file-preview.ts";
import type { Step } from "../operations/operation.ts";
import { STANDING_RULE } from "../plan/approval.ts";
import { describeCommands, type HookContext } from "../plan/commands.ts";
import type { Plan } from "../plan/result.ts";
import { describeProblem, type Problem } from "../problem.ts";
import type { Spec } from "../spec/spec.ts";
import { describeDowntime } from "./downtime.ts";
import { describeFiles } from "./file-diffs.ts";
import { bullets, fenced, grid, paragraphs, plain, section } from "./markdown.ts";
import { drawChange } from "./mermaid.ts";
import { type Box, shapesOf } from "./shapes.ts";

export const REPORT_TITLE = "# kubemend plan for";

const problems = (all: readonly Problem[]): string => bullets(all.map(describeProblem));

function verdict({ refusals, holds, stages }: Plan): string {
  if (refusals.length > 0) return "**Refused.** `pulumi up` changes nothing until the problems below are settled.";
  if (holds.length > 0) return "**On hold.** `pulumi up` changes nothing until the conditions below are met.";
  if (stages.length === 0) return "**Nothing to do.**";
  return `**Ready.** \`pulumi up\` takes ${stages.length === 1 ? "1 step" : `${stages.length} steps`}.`;
}

function comparison(cluster: ClusterState, plan: Plan): string[] {
  const { before, after } = shapesOf(cluster, plan);
  const cell = (boxes: readonly Box[], name: string): string => {
    const box = boxes.find((one) => one.name === name);
    return box ? [box.address, box.roles.join(", "), box.note].filter(Boolean).join("; ") : "not in the cluster";
  };
  const rows = cluster.spec.nodes.map(({ name }) => [name, cell(before.boxes, name), cell(after.boxes, name)]);
  const endpoint = after.endpoint ? [["(the endpoint)", before.endpoint ?? "", after.endpoint]] : [];
  return [fenced("mermaid", drawChange(before, after)), grid(["Node", "Before", "After"], [...endpoint, ...rows])];
}

/** A step for several hosts says what it does under each one's resource. */
function detailsOf(step: Step): string[] {
  return step.sections.flatMap(({ owner, text, details }) => {
    const node = owner.split("/")[1];
    return [...(step.node || !node || step.title.includes(text) ? [] : [`${node}: ${text}`]), ...details];
  });
}

/** Every file that the plan changes, as it is now and as the last step leaves it. */
function changedFiles(cluster: ClusterState, { stages }: Plan): PreviewedFile[] {
  const preview = new FilePreview(cluster.observed);
  for (const step of stages.flat()) step.operation.files(step, preview, cluster);
  return preview.all.filter(({ before, after, signed, newKey }) => before !== after || signed || newKey);
}

function steps({ stages }: Plan): string[] {
  if (stages.length === 0) return [];
  const items = stages.flatMap((stage, index) =>
    stage.flatMap((step) => [`- **${index + 1}.** ${plain(step.title)}`, bullets(detailsOf(step), "  ")]),
  );
  return ["Equal numbers run together.", [`- **0.** ${plain(STANDING_RULE)}`, ...items].filter(Boolean).join("\n")];
}

/** The plan as a Markdown document that holds no secret. Pure. */
export function writeReport(
  stack: string,
  spec: Spec,
  observed: Observed,
  plan: Plan,
  commands: HookContext["commands"] = {},
): string {
  const cluster = analyze(spec, observed);
  const { api, services } = describeDowntime(cluster, plan);
  const own = describeCommands({ plan, commands, reached: Object.keys(observed.hosts) });
  const wasRead = Object.keys(observed.hosts).length > 0;
  const document = paragraphs(
    `${REPORT_TITLE} ${plain(stack)}`,
    `${verdict(plan)} The cluster was read at ${new Date(observed.now).toISOString().replace(/\.\d+/, "")}.`,
    plain(plan.caveat ?? ""),
    section("Problems to settle first", problems(plan.refusals)),
    section("Waiting for", problems(plan.holds)),
    section("What is wrong", bullets(describeFaults(plan.findings))),
    section("Risks", problems(plan.risks)),
    section("Not checked", problems(plan.unchecked)),
    section("Warnings", problems(plan.warnings)),
    wasRead ? section("Before and after", ...comparison(cluster, plan)) : "",
    wasRead ? section("Expected downtime", ...api.map(plain), bullets(services)) : "",
    section("Steps", ...steps(plan), own && fenced("text", own)),
    section("Files", describeFiles(changedFiles(cluster, plan))),
  );
  return `${document}\n`;
}
