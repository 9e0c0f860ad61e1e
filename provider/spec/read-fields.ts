import type { z } from "zod";
import type { Problem } from "../problem.ts";
import { suggest } from "./suggest.ts";

export type Fields<Shape extends Record<string, z.ZodType>> = { [Key in keyof Shape]?: z.output<Shape[Key]> };

export interface Place {
  /** What stands before each key in a message, with its last dot or colon. */
  readonly prefix: string;
  readonly node?: string;
  /** The key that a text in place of the map stands for. */
  readonly shortFor?: string;
}

/** A stack's key with a misspelt namespace arrives whole. */
function unknownKey(key: string, prefix: string, accepted: readonly string[]): Problem {
  return prefix.endsWith(":") && key.includes(":")
    ? {
        found: `unknown key ${key}.`,
        remedy: suggest(
          key,
          accepted.map((one) => prefix + one),
        ),
      }
    : { found: `unknown key ${prefix}${key}.`, remedy: suggest(key, accepted) };
}

function explain(issue: z.core.$ZodIssue, key: string): Problem {
  const where = [key, ...issue.path.filter((part) => typeof part === "string")].join(".");
  switch (issue.code) {
    case "invalid_value": {
      const typed = String(issue.input);
      return { found: `${where} cannot be "${typed}".`, remedy: suggest(typed, issue.values.map(String)) };
    }
    case "unrecognized_keys":
      return { found: `unknown key ${issue.keys.map((one) => `${where}.${one}`).join(", ")}.`, remedy: issue.message };
    default:
      return { found: `${where}: ${issue.message}.`, remedy: "Correct it in the stack file." };
  }
}

/** Reads an object key by key, so that one mistake hides neither the other mistakes nor the good values. */
export function readFields<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  given: unknown,
  { prefix, node, shortFor }: Place,
  problems: Problem[],
): Fields<Shape> {
  const input = shortFor && typeof given === "string" ? { [shortFor]: given } : given;
  const fields: Record<string, unknown> = {};
  if (typeof (input ?? {}) !== "object" || Array.isArray(input)) {
    const name = prefix.slice(0, -1) || "its entry";
    problems.push({ node, found: `${name} must be a map.`, remedy: `Its keys: ${Object.keys(shape).join(", ")}.` });
    return {};
  }
  for (const [key, value] of Object.entries(input ?? {})) {
    const result = Object.hasOwn(shape, key) ? shape[key]?.safeParse(value ?? undefined, { reportInput: true }) : null;
    if (!result) problems.push({ node, ...unknownKey(key, prefix, Object.keys(shape)) });
    // A key without a value must not override a shared one.
    else if (result.data !== undefined) fields[key] = result.data;
    for (const issue of result?.error?.issues ?? []) problems.push({ node, ...explain(issue, prefix + key) });
  }
  return fields as Fields<Shape>;
}
