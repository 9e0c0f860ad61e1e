import { present } from "../../collections.ts";
import { matchesAny } from "../../formats/paths.ts";
import type { Backup } from "../../model/backups.ts";
import type { Host } from "../../model/host.ts";
import type { NewestBackup } from "../../model/newest-backup.ts";
import type { Observed } from "../../model/observed.ts";
import { isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../../spec/spec.ts";

type Seen = Pick<Observed, "hosts" | "localBackup">;

/** A worker could plant a snapshot. A host without roles counts only for what its installer files under this cluster. */
function countsOn(node: NodeSpec, host: Host, path: string, cores: readonly Host[]): boolean {
  const filers = cores.filter(({ layout }) => layout.isOurs && matchesAny(path, layout.snapshots ?? []));
  if (filers.length === 0) return isControlPlaneOrEtcd(node);
  const mayFile = isControlPlaneOrEtcd(node) || (node.roles.length === 0 && !node.absent);
  return mayFile && filers.some(({ layout, cluster }) => cluster && layout.isOurs?.(host, path, cluster));
}

/** kubemend's and the installers', newest first. Nothing but their names and dates is known. */
export function listBackups(spec: Spec, { hosts, localBackup }: Seen): Backup[] {
  const cores = present(spec.nodes.filter(isControlPlaneOrEtcd).map(({ name }) => hosts[name]));
  const onHosts = spec.nodes.flatMap((node) => {
    const host = hosts[node.name];
    return (host?.snapshots ?? []).flatMap(({ path, modifiedAt, bytes }) =>
      host && countsOn(node, host, path, cores)
        ? { node: node.name, path, bytes, savedAt: modifiedAt - significantOffset(host) }
        : [],
    );
  });
  return [...onHosts, ...present([localBackup])].sort((left, right) => right.savedAt - left.savedAt);
}

/** The offset is measured anew at each reading, and a date must not change with its error. */
function significantOffset({ clockOffset }: Host): number {
  return Math.round(clockOffset / 60_000) * 60_000;
}

export function newestBackup(spec: Spec, seen: Seen, now: number): NewestBackup | undefined {
  const [newest] = listBackups(spec, seen);
  if (!newest) return undefined;
  const { node, path, savedAt } = newest;
  const ageHours = Math.max(0, Math.floor((now - savedAt) / 3_600_000));
  return { ...(node && { host: node }), file: path, savedAt: new Date(savedAt).toISOString(), ageHours };
}

export function describeAge(milliseconds: number): string {
  const minutes = Math.max(0, Math.floor(milliseconds / 60_000));
  const [count, unit] =
    minutes < 120 ? [minutes, "minute"] : minutes < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
  return `${Math.floor(count)} ${unit}${count === 1 ? "" : "s"}`;
}
