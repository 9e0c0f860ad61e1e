// The files of `kubemend backup` in the project's folder.
import { globSync, statSync } from "node:fs";
import { join } from "node:path";
import { listBackups } from "../analyze/backups/list.ts";
import { lostFiles } from "../analyze/host/needed-files.ts";
import { missingComponents } from "../analyze/nodes.ts";
import { present } from "../collections.ts";
import { openBackup } from "../formats/backup-file.ts";
import { BACKUP_ENDING } from "../formats/backup-places.ts";
import type { Backup } from "../model/backups.ts";
import { componentsOf, type Host } from "../model/host.ts";
import type { LastBackup } from "../model/observed.ts";
import { isControlPlaneOrEtcd } from "../spec/spec.ts";
import { HostPool } from "./host-pool.ts";
import { reasonOf } from "./retry.ts";
import { backupPassphrase, readDescription } from "./snapshot.ts";

/** Opening one takes a fifth of a second, on purpose. */
const MOST_OPENED = 20;

export interface LocalBackup extends Backup {
  readonly hosts: readonly Host[];
  /** Why it cannot be read. Whose it is, is then not known. */
  readonly fault?: string;
}

/** One project may hold the backups of several stacks. Where every host is blank, only names tell. */
function isOurs({ hosts, spec }: HostPool, saved: readonly Host[]): boolean {
  const clusters = Object.values(hosts).flatMap(({ cluster, ledger }) => present([cluster, ledger?.cluster]));
  return saved.some(({ name, cluster = "" }) =>
    clusters.length > 0 ? clusters.includes(cluster) : spec.nodes.some((node) => node.name === name),
  );
}

/** Those that were written after `since` and are this cluster's, or cannot be opened. Newest first. */
export async function* localBackups(pool: HostPool, since = 0): AsyncGenerator<LocalBackup> {
  const { project, credentials } = pool;
  const files = globSync(`*${BACKUP_ENDING}`, { cwd: project })
    .map((path) => {
      const { mtimeMs = 0, size = 0 } = statSync(join(project, path), { throwIfNoEntry: false }) ?? {};
      return { path, savedAt: mtimeMs, bytes: size };
    })
    .filter(({ savedAt }) => savedAt > since)
    .sort((left, right) => right.savedAt - left.savedAt);
  for (const file of files.slice(0, MOST_OPENED)) {
    try {
      const frames = openBackup(join(project, file.path), backupPassphrase(credentials, project));
      const described = await readDescription(pool, frames).finally(() => frames.return());
      if (isOurs(pool, described.hosts)) yield { ...file, ...described };
    } catch (error) {
      yield { ...file, hosts: [], fault: reasonOf(error) };
    }
  }
}

/** Opens none that is older than the newest backup on the hosts. */
export async function observeLocalBackup(pool: HostPool): Promise<Backup | undefined> {
  const [newest] = listBackups(pool.spec, { hosts: pool.hosts });
  for await (const { path, savedAt, bytes, fault } of localBackups(pool, newest?.savedAt))
    if (!fault) return { path, savedAt, bytes };
  return undefined;
}

/** Read only if a master or an etcd host has lost some of its files. */
export async function observeLastBackup(pool: HostPool): Promise<LastBackup | undefined> {
  const isDamaged = pool.spec.nodes.filter(isControlPlaneOrEtcd).some((node) => {
    const host = pool.hosts[node.name];
    return host && componentsOf(host).length > 0 && lostFiles(host).length + missingComponents(node, host).length > 0;
  });
  if (!isDamaged) return undefined;
  let failed: LastBackup | undefined;
  for await (const { path: file, savedAt: createdAt, hosts, fault } of localBackups(pool)) {
    if (!fault) return { file, createdAt, hosts };
    failed ??= { file, createdAt, hosts, fault };
  }
  return failed;
}
