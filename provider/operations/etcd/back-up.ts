import { sh } from "../../formats/shell.ts";
import { SnapshotCheck } from "../../formats/snapshot.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { runSnapshotPath } from "../../observe/snapshot.ts";
import { never, none, type Operation, under } from "../operation.ts";
import type { Run } from "../run.ts";
import { ensure } from "../support/wait.ts";
import { copyData } from "./data-folders.ts";

export interface BackUp {
  readonly node: string;
  readonly by: "snapshot" | "copy";
}

/** Streams a snapshot to a host, and checks it both on the way and on that host's disk. */
export async function sendSnapshot(
  run: Run,
  node: string,
  path: string,
  chunks: AsyncIterable<Buffer>,
): Promise<string> {
  const check = new SnapshotCheck();
  const connection = run.pool.connection(node);
  const partial = `${path}.partial`;
  const script = sh`umask 077; path=${partial}; mkdir -p "\${path%/*}"; cat >"$path"; sync "$path"; head -c -32 "$path" | sha256sum`;
  const stored = await connection.run(script, { input: check.watch(chunks) });
  const hash = check.verifiedHash();
  ensure(hash && stored.startsWith(hash), `The snapshot arrived damaged on ${node}.`);
  await connection.run(sh`mv ${partial} ${path}`);
  return hash;
}

export const backUp: Operation<BackUp> = {
  name: "back-up",
  describe: ({ node, by }) =>
    under("RepairPlan", by === "snapshot" ? `save a verified etcd snapshot on ${node}` : `copy etcd's data on ${node}`),
  permissions: none,
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { node, by }) {
    if (by === "snapshot") {
      await run.pool.withEtcd(node, (etcd) => sendSnapshot(run, node, runSnapshotPath(run.id), etcd.snapshot()));
      return;
    }
    // Without a quorum nothing is committed, so the files hold still.
    const script = copyData(etcdFoldersOf(run.pool.host(node)), `${run.folder}/etcd-copy`);
    await run.pool.connection(node).run(script, { slow: true });
  },
};
