import { dirname } from "node:path";
import { sh } from "../../formats/shell.ts";
import type { SourceNode } from "../../model/edits.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { widenPath } from "../../model/layout.ts";
import type { SpareData } from "../../model/member.ts";
import { openSnapshot } from "../../observe/snapshot.ts";
import { defineEtcdTool, reachRuntime } from "../../scripts/etcd-tools.ts";
import { describeSource } from "../../spec/spec.ts";
import { sourceHostOf } from "../files/render.ts";
import { always, none, onNode, type Operation } from "../operation.ts";
import { toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { ensure } from "../support/wait.ts";
import { sendSnapshot } from "./back-up.ts";
import { raiseRevision, revisionSeen } from "./raise-revision.ts";
import { saveSurvivorDatabase } from "./survivor-database.ts";

export interface RestoreDataDir {
  readonly node: string;
  readonly from: "survivor" | "snapshot";
  /** In place of the member's own data. */
  readonly spare?: Pick<SpareData, "path" | "withLog">;
  readonly sourceNode: SourceNode;
  readonly name: string;
  readonly peerUrl: string;
}

export function workFolder(run: Run): string {
  return `${run.folder}/work`;
}

/** Makes the data of a cluster of one, beside the data that is in use. */
export const restoreDataDir: Operation<RestoreDataDir> = {
  name: "restore-data-dir",
  describe({ node, from, spare }, cluster) {
    const { restore } = cluster.spec;
    const source =
      from === "snapshot" && restore
        ? describeSource(restore)
        : `a copy of ${spare ? `${spare.path}${spare.withLog ? "" : "/snap/db"}` : "its own data"}`;
    return onNode(cluster, node, "etcd", `build a new etcd cluster of one from ${source}, with a bumped revision`);
  },
  permissions: ({ node, from, spare }) => [
    toRemove(`build a new etcd cluster from the ${from} on ${node}`, { node, newCluster: from, spare }),
  ],
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, step) {
    const { node, name, peerUrl } = step;
    const work = workFolder(run);
    const sourceNode = sourceHostOf(run, step.sourceNode);
    const { etcd } = sourceNode.components;
    ensure(etcd, `${sourceNode.name} has no etcd.`);
    if (step.from === "snapshot" && run.spec.restore) {
      const { chunks } = await openSnapshot(run.pool, run.spec.restore);
      const hash = await sendSnapshot(run, node, `${work}/snapshot.db`, chunks);
      ensure(hash === run.observed.snapshot?.hash, "The snapshot has changed since it was checked.");
    }
    const connection = run.pool.connection(node);
    const reach = reachRuntime(sourceNode);
    const setUp = sh`
    ${[widenPath(run.pool.distros), reach.setUp]}
    umask 077; mkdir -p ${work}
    ${defineEtcdTool(etcd, reach.runtime, work)}`;
    const { spare } = step;
    if (spare && !spare.withLog) {
      await connection.run(sh`umask 077; mkdir -p ${work}; cp ${`${spare.path}/snap/db`} ${`${work}/snapshot.db`}`, {
        slow: true,
      });
    } else if (step.from === "survivor") {
      const folders = spare ? { dataDir: dirname(spare.path), member: spare.path } : etcdFoldersOf(sourceNode);
      await saveSurvivorDatabase(connection, { ...folders, work, name: `kubemend-${run.id}`, setUp });
    }
    await raiseRevision(connection, `${work}/snapshot.db`, await revisionSeen(run));
    // A new token gives a new cluster id, so a member that returns with old data is refused and can be told.
    await connection.run(
      sh`
      ${setUp}
      program=etcdutl; tool etcdutl version >/dev/null 2>&1 </dev/null || program=etcdctl
      tool $program snapshot restore ${`${work}/snapshot.db`} --data-dir ${`${work}/restored`} --name ${name} \
        --initial-cluster ${`${name}=${peerUrl}`} --initial-advertise-peer-urls ${peerUrl} \
        --initial-cluster-token ${`kubemend-${run.id}`} >&2 </dev/null`,
      { slow: true },
    );
  },
};
