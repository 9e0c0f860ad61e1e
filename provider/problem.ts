/** Something the operator must know: what was found, where, and what to do about it. */
export interface Problem {
  readonly node?: string;
  readonly found: string;
  readonly remedy?: string;
}

export function describeProblem({ node, found, remedy }: Problem): string {
  return `${node ? `${node}: ` : ""}${found}${remedy ? ` ${remedy}` : ""}`;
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

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
