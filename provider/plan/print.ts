import type { Plan, ResourceId } from "./step.ts";

export function describeFindings({ findings, refusals, stages }: Plan): string {
  if (findings.length > 0) return ["What is wrong:", ...findings.map((finding) => `- ${finding}`)].join("\n");
  if (refusals.length > 0) return "";
  return stages.length > 0 ? "The cluster is healthy." : "The cluster is healthy, and as declared.";
}

/** One resource's steps. The numbers give the order across resources; equal numbers run together. */
export function describeSteps({ stages }: Plan, resource: ResourceId): string[] {
  return stages.flatMap((stage, index) =>
    stage
      .flatMap(({ lines }) => lines.filter((line) => line.resource === resource))
      .map(({ text }) => (text.startsWith(" ") ? `   ${text}` : `${index + 1}. ${text}`)),
  );
}
