import type { Change } from "../formats/change.ts";
import type { Service } from "./component.ts";
import type { InstalledFile, Runtime } from "./software.ts";

export interface FileEdit {
  readonly path: string;
  /** The file that it starts as a copy of, if that has another path. */
  readonly from?: string;
  readonly changes: readonly Change[];
}

/** The host whose set-up is copied. */
export interface SourceNode {
  readonly name: string;
  /** It is a host in the backup file, as it was then. */
  readonly saved: boolean;
}

/** Files to copy from a sibling, changed on the way. */
export interface Copy {
  readonly sourceNode: SourceNode;
  /** In the order of writing: the file that makes a component count as installed comes last. */
  readonly files: readonly FileEdit[];
  readonly folders: readonly string[];
  readonly emptyFiles: readonly string[];
  /** Symbolic links, made where nothing is. */
  readonly links?: Readonly<Record<string, string>>;
  readonly enable: readonly string[];
  readonly start: readonly Service[];
}

/** What a host lacks of the things that its sibling has installed. They are copied as they are. */
export interface SoftwareToCopy {
  readonly from: string;
  readonly settings: readonly string[];
  readonly programs: readonly InstalledFile[];
  /** The container runtime's units, which are enabled and started. */
  readonly units: readonly string[];
  readonly runtime: Runtime;
  readonly images: readonly string[];
}

export function settingAside(path: string): FileEdit {
  return { path, changes: [{ kind: "set-aside" }] };
}
