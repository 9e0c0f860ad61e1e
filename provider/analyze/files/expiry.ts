import type { ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import { clusterTime } from "../clocks.ts";
import { daysLeft, EXPIRY_WARNING_DAYS } from "./authorities.ts";
import { managedFilesOn } from "./managed-files.ts";

/** Those of a host's certificates or CAs that are looked after, and have expired or soon will. */
export function nearTheirEnd<T extends { path: string; notAfter: number }>(
  { observed, distro, ledger }: ClusterState,
  host: Host,
  items: readonly T[],
): (T & { days: number })[] {
  const now = clusterTime(observed);
  const near = items
    .map((item) => ({ ...item, days: daysLeft(item, now) }))
    .filter(({ days }) => days < EXPIRY_WARNING_DAYS);
  const managed = near.length > 0 ? managedFilesOn(host, distro, ledger.cluster) : [];
  return near.filter(({ path }) => managed.some((one) => one.path === path));
}
