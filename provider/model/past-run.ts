import type { Story } from "../formats/journal.ts";
import type { Original } from "../formats/ledger.ts";

/** What one run left on one host. */
export interface Traces {
  readonly bytes: number;
  /** The files that it saved before it changed or removed them, by their own paths, oldest first. */
  readonly saved: readonly string[];
  readonly created: readonly string[];
  /** What it recorded of them. Early releases recorded nothing. */
  readonly originals?: readonly Original[];
  /** The names of the saved objects' files. */
  readonly objects: readonly string[];
  /** `etcd.db`, `etcd-copy`, and the folders of data that was set aside. */
  readonly data: readonly string[];
}

export interface PastRun {
  readonly id: string;
  /** Missing if no master or etcd host that has the journal answers. */
  readonly story?: Story;
  readonly hosts: Readonly<Record<string, Traces>>;
}
