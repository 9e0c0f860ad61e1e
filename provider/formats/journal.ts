import { RepairError } from "../problem.ts";
import { STATE_VERSION } from "./ledger.ts";

/** The first line of a journal. One line follows for each step that is done, and a last one tells the outcome. */
export interface JournalHead {
  readonly run: string;
  readonly stages: readonly (readonly string[])[];
  /** The runs that this one rolls back. */
  readonly undoes?: readonly string[];
}

export interface Story extends JournalHead {
  readonly by: string;
  readonly done: readonly string[];
  readonly outcome: "finished" | "failed" | "interrupted";
}

type Entry = Partial<JournalHead & { version: number; by: string; done: string; finished: true; failed: string[] }>;

function entryOf(line: string): Entry[] {
  try {
    return [JSON.parse(line) as Entry];
  } catch {
    // A power cut may leave half a line.
    return [];
  }
}

export function readJournal(content: string): Story | undefined {
  const entries = content.split("\n").flatMap(entryOf);
  const { version = 0, run, by = "", stages = [], undoes } = entries[0] ?? {};
  if (version > STATE_VERSION)
    throw new RepairError(`the journal of run ${run} was written by a newer kubemend. Upgrade kubemend.`);
  const { finished, failed } = entries.at(-1) ?? {};
  const outcome = finished ? "finished" : failed ? "failed" : "interrupted";
  return run ? { run, by, stages, undoes, outcome, done: entries.flatMap(({ done }) => done ?? []) } : undefined;
}

/** A run's id starts with its time, so ids sort by age. */
export function stampOf(time: number): string {
  return new Date(time).toISOString().replace(/[-:]|\.\d+/g, "");
}

export function startOf(run: string): number {
  return Date.parse(run.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z.*/, "$1-$2-$3T$4:$5:$6Z"));
}
