import { present } from "../collections.ts";
import { sh } from "../formats/shell.ts";
import type { Host } from "../model/host.ts";
import { widenPath } from "../model/layout.ts";
import type { Observed } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import { findEtcdTools } from "../scripts/etcd-tools.ts";
import { withRole } from "../spec/spec.ts";
import type { HostPool } from "./host-pool.ts";

/**
 * What each etcd host lacks in order to run etcd's tools. Only a restore or a rebuild needs them, so a cluster that
 * serves and is not to be restored is not asked. A host without etcd would get that of a sibling, or of `saved`.
 */
export async function observeEtcdTools(
  pool: HostPool,
  members: Observed["members"],
  saved: readonly Host[] = [],
): Promise<Problem[]> {
  if (!pool.spec.restore && Object.values(members).some(({ serving }) => serving)) return [];
  const hosts = present(withRole(pool.spec, "etcd").map(({ name }) => pool.hosts[name]));
  const lacks = hosts.map(async (host) => {
    const model = [host, ...hosts, ...saved].find(({ components }) => components.etcd);
    if (!model?.components.etcd) return [];
    const script = sh`${[widenPath(pool.distros), findEtcdTools(model.components.etcd, model)]}`;
    const [lack, remedy] = (await pool.connection(host.name).run(script)).split("\n");
    return lack ? [{ node: host.name, found: `etcd's tools have to run here, but ${lack}.`, remedy }] : [];
  });
  return (await Promise.all(lacks)).flat();
}
