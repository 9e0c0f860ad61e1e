import { faultsAmong, type Finding } from "../diagnose/finding.ts";
import type { Outlook } from "../diagnose/risks.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Stage } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";

export interface Plan extends Outlook {
  readonly findings: readonly Finding[];
  /** Too little could be read to judge the cluster. The refusals say why. */
  readonly isUnread?: boolean;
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
  /** By node, as they are to be afterwards. */
  readonly peerUrls?: Readonly<Record<string, string>>;
  readonly advertiseAddresses?: Readonly<Record<string, string>>;
  readonly endpoint?: string;
  readonly caveat?: string;
}

/** The one answer to "does it work?", for the preview, `status` and `check`. */
export function healthOf({
  findings,
  refusals,
  holds,
  unchecked,
  isUnread,
}: Plan): "healthy" | "unhealthy" | "unknown" {
  if (faultsAmong(findings).length > 0) return "unhealthy";
  if (isUnread) return "unknown";
  if (refusals.length + holds.length > 0) return "unhealthy";
  return unchecked.some(({ failed }) => failed) ? "unknown" : "healthy";
}
