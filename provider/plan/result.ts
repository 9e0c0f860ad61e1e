import type { Finding } from "../diagnose/finding.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Stage } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";

export interface Plan {
  readonly findings: readonly Finding[];
  readonly warnings: readonly Problem[];
  /** Input or facts that rule out any repair. */
  readonly refusals: readonly Problem[];
  /** Nothing is wrong with the stack, but `up` must wait for hosts that are off or have yet to move. */
  readonly holds: readonly Problem[];
  readonly stages: readonly Stage[];
  /** Resources that are removed and joined again. */
  readonly replaced: readonly ResourceId[];
  /** By node, the address that it had before, if it moves. */
  readonly movedFrom: Readonly<Record<string, string>>;
  readonly endpoint?: string;
  readonly caveat?: string;
}
