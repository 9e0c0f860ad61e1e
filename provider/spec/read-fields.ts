import { closest, distance } from "fastest-levenshtein";
import type { z } from "zod";
import type { Problem } from "../problem.ts";

export type Fields<Shape extends Record<string, z.ZodType>> = { [Key in keyof Shape]?: z.output<Shape[Key]> };

function suggest(typed: string, accepted: readonly string[]): string {
  const guess = closest(typed, accepted);
  return distance(typed.toLowerCase(), guess.toLowerCase()) <= 3
    ? `Did you mean ${guess}?`
    : `Use one of: ${accepted.join(", ")}.`;
}

/** Reads an object key by key, so that one mistake hides neither the other mistakes nor the good values. */
export function readFields<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  input: unknown,
  place: { prefix: string; node?: string },
  problems: Problem[],
): Fields<Shape> {
  const { prefix, node } = place;
  const fields: Record<string, unknown> = {};
  if (typeof (input ?? {}) !== "object" || Array.isArray(input)) {
    const name = prefix.slice(0, -1) || "its entry";
    problems.push({ node, found: `${name} must be a map.`, remedy: `Its keys: ${Object.keys(shape).join(", ")}.` });
    return {};
  }
  for (const [key, value] of Object.entries(input ?? {})) {
    const result = Object.hasOwn(shape, key) ? shape[key]?.safeParse(value ?? undefined, { reportInput: true }) : null;
    if (!result)
      problems.push({ node, found: `unknown key ${prefix}${key}.`, remedy: suggest(key, Object.keys(shape)) });
    else if (result.success) fields[key] = result.data;
    for (const issue of result?.error?.issues ?? []) {
      const where = prefix + [key, ...issue.path.filter((part) => typeof part === "string")].join(".");
      problems.push(
        issue.code === "invalid_value"
          ? {
              node,
              found: `${where} cannot be "${String(issue.input)}".`,
              remedy: suggest(String(issue.input), issue.values.map(String)),
            }
          : { node, found: `${where}: ${issue.message}.`, remedy: "Correct it in the stack file." },
      );
    }
  }
  return fields as Fields<Shape>;
}
