import type { ApiObject } from "../../formats/objects/kinds.ts";

/** What is read once the old addresses are known. */
export interface SweepFacts {
  /** Missing when the API does not answer. */
  readonly objects?: {
    /** Those that follow a move without being asked to. */
    readonly known: readonly ApiObject[];
    /** Whether an interrupted run was making one again. */
    readonly recreating: boolean;
    readonly pods: readonly ApiObject[];
  };
}
