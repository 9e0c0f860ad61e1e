import { globSync, statSync } from "node:fs";
import { join } from "node:path";
import { lostFiles } from "../analyze/host/needed-files.ts";
import { missingComponents } from "../analyze/nodes.ts";
import { present } from "../collections.ts";
import { openBackup } from "../formats/backup-file.ts";
import { componentsOf } from "../model/host.ts";
import type { LastBackup } from "../model/observed.ts";
import { isControlPlaneOrEtcd } from "../spec/spec.ts";
import { HostPool } from "./host-pool.ts";
import { reasonOf } from "./retry.ts";
import { backupPassphrase, describedHosts } from "./snapshot.ts";

/** Read only if a master or an etcd host has lost some of its files. */
export async function observeLastBackup(pool: HostPool): Promise<LastBackup | undefined> {
  const { spec, project, credentials } = pool;
  const isDamaged = spec.nodes.filter(isControlPlaneOrEtcd).some((node) => {
    const host = pool.hosts[node.name];
    return host && componentsOf(host).length > 0 && lostFiles(host).length + missingComponents(node, host).length > 0;
  });
  const clusters = Object.values(pool.hosts).flatMap(({ cluster, ledger }) => present([cluster, ledger?.cluster]));
  const files = (isDamaged ? globSync("*.kubemend-backup", { cwd: project }) : [])
    .map((file) => ({ file, createdAt: statSync(join(project, file), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((left, right) => right.createdAt - left.createdAt);
  let failed: LastBackup | undefined;
  // One project may hold the backups of several stacks.
  for (const { file, createdAt } of files) {
    try {
      const frames = openBackup(join(project, file), backupPassphrase(credentials, project));
      const hosts = await describedHosts(pool, frames).finally(() => frames.return());
      if (hosts.some(({ cluster = "" }) => clusters.includes(cluster))) return { file, createdAt, hosts };
    } catch (error) {
      failed ??= { file, createdAt, hosts: [], fault: reasonOf(error) };
    }
  }
  return failed;
}
