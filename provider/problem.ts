/** Something the operator must know: what was found, where, and what to do about it. */
export interface Problem {
  readonly node?: string;
  readonly found: string;
  readonly remedy?: string;
  /** The line that the remedy offers for the stack file, under `kubemend:`. */
  readonly setting?: { readonly key: string; readonly value: string };
}

export function describeProblem({ node, found, remedy }: Problem): string {
  return `${node ? `${node}: ` : ""}${found}${remedy ? ` ${remedy}` : ""}`;
}

/** Ends a remedy with a line for the stack file. `lead` is followed by a comma. */
export function offering(
  lead: string,
  key: string,
  value: string,
  isSet: boolean,
): Required<Pick<Problem, "remedy" | "setting">> {
  const how = isSet ? "change this key in the stack file" : "add this line to the stack file, under `config:`";
  return { remedy: `${lead}, ${how}:\n  kubemend:${key}: ${value}`, setting: { key, value } };
}

export function describeRefusals(refusals: readonly Problem[]): string {
  const count = refusals.length === 1 ? "1 problem" : `${refusals.length} problems`;
  return [`${count} to settle first. Nothing was changed.`, ...refusals.map((p) => `- ${describeProblem(p)}`)].join(
    "\n",
  );
}

/** An expected failure. Its message is the whole story, so it is shown without a stack trace. */
export class RepairError extends Error {
  constructor(message: string) {
    super(message);
    this.stack = "";
  }
}

/** Trying again cannot help, so it ends a wait or a retried read at once. */
export class PermanentError extends RepairError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function listOf(items: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

const NAMED = 6;

/** For a list that may hold every node of a cluster. */
export function someOf(items: readonly string[]): string {
  return listOf(items.length > NAMED ? [...items.slice(0, NAMED - 1), `${items.length - NAMED + 1} more`] : items);
}

/** One row of a table of checks on a node. */
export type Check = [failed: unknown, found: string, remedy: string];

export function failures(node: string, checks: readonly Check[]): Problem[] {
  return checks.flatMap(([failed, found, remedy]) => (failed ? [{ node, found, remedy }] : []));
}

/** One problem with a line for each item, or none if there are none. */
export function listProblem(heading: string, items: readonly string[], remedy: string): Problem[] {
  return items.length > 0 ? [{ found: `${[heading, ...items].join("\n    ")}\n   `, remedy }] : [];
}

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

export const minuteOf = (time: number): string => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
