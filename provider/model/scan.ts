import type { ApiObject } from "../formats/objects/kinds.ts";

export interface ScannedFile {
  readonly path: string;
  /** Every path that leads to it. */
  readonly aliases: readonly string[];
  /** One character per byte. It may hold secrets, so it never goes into a plan. */
  readonly content: string;
  readonly hash: string;
}

export interface ScannedHost {
  readonly files: readonly ScannedFile[];
  /** How many files were skipped. */
  readonly binary: number;
  readonly large: number;
  /** Why the search is not complete. */
  readonly fault?: string;
}

/** What is read once the old addresses are known. */
export interface Scan {
  /** Missing unless a search was made. */
  readonly hosts?: Readonly<Record<string, ScannedHost>>;
  /** Missing when the API does not answer. */
  readonly objects?: {
    /** Those that follow a move without being asked to. */
    readonly known: readonly ApiObject[];
    /** Whether an interrupted run was making one again. */
    readonly recreating: boolean;
    /** Every ConfigMap, Secret, workload and pod, if a search was made. */
    readonly searched: readonly ApiObject[];
    /** Why the search failed. */
    readonly fault?: string;
  };
  /** By fingerprint, why a certificate that the stack names cannot be signed again. */
  readonly unsignable?: Readonly<Record<string, string>>;
}
