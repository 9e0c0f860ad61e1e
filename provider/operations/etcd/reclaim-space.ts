import { sh } from "../../formats/shell.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import { etcdFoldersOf, type Host } from "../../model/host.ts";
import { RepairError } from "../../problem.ts";
import { always, none, onNode, type Operation, under } from "../operation.ts";
import { toChange, toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { assertServing, countVoters, handOverLeadership, withQuorum } from "../support/cluster.ts";
import { waitFor } from "../support/wait.ts";

const DEFAULT_QUOTA = 2048 * MEBIBYTE;

export function quotaOf(host: Host | undefined): number {
  const given = Number(host?.components.etcd?.flags["quota-backend-bytes"]);
  return given < 0 ? Infinity : given || DEFAULT_QUOTA;
}

export const compact: Operation<{ readonly member: string }> = {
  name: "compact",
  describe: () => under("ClusterHealth", "compact etcd's history, keeping the present version of every object"),
  permissions: () => [toRemove("compact etcd's history", { compact: true })],
  needsBackup: always,
  downtime: () => [{ note: "makes the watches that are behind list again" }],
  files: none,
  async run(run, { member }) {
    await waitFor(run, { for: "etcd to compact", seconds: 120 }, () =>
      run.pool.withEtcd(member, (etcd) => etcd.compact()),
    );
  },
};

/** etcd writes a second file beside its database, and some versions crash if the disk fills meanwhile. */
async function assertRoom(run: Run, node: string, needed: number): Promise<void> {
  const { dataDir } = etcdFoldersOf(run.pool.host(node));
  const output = await run.pool.connection(node).run(sh`df -Pk ${`${dataDir}/member/snap/`}`);
  const free = Number(output.split("\n")[1]?.split(/\s+/)[3]) * 1024;
  if (free >= needed * 1.1) return;
  const found = Number.isNaN(free) ? "df does not tell what is free" : `${mebibytes(free)} are free`;
  throw new RepairError(
    `Defragmenting takes ${mebibytes(needed * 1.1)} in ${dataDir}, and ${found}. Free some space there.`,
  );
}

export const defragment: Operation<{ readonly node: string }> = {
  name: "defragment",
  describe: ({ node }, cluster) => onNode(cluster, node, "etcd", "defragment its etcd database"),
  permissions: ({ node }) => [toChange(`defragment etcd on ${node}`, { defragment: node })],
  needsBackup: always,
  downtime: ({ node }) => [{ note: `holds up the requests to etcd on ${node}` }],
  files: none,
  async run(run, { node }) {
    const { working } = await waitFor(run, { for: "etcd's quorum", seconds: 120 }, () => countVoters(run));
    await handOverLeadership(run, node, working);
    await run.pool.withEtcd(node, async (etcd) => {
      // Each member compacts in its own time, and only what it has dropped is given back.
      await etcd.compact();
      const before = await etcd.sizes();
      await assertRoom(run, node, before.inUse);
      await etcd.defragment();
      run.say(`  ${node}: ${mebibytes(before.file)} => ${mebibytes((await etcd.sizes()).file)}`);
    });
    await waitFor(run, { for: `etcd on ${node} to serve`, seconds: 120, logOf: [node, "etcd"] }, () =>
      assertServing(run, node),
    );
  },
};

export const disarm: Operation<{ readonly members: readonly string[] }> = {
  name: "disarm",
  describe: () => under("ClusterHealth", "disarm etcd's alarm NOSPACE"),
  permissions: () => [toChange("disarm etcd's alarm NOSPACE", { disarm: "NOSPACE" })],
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { members }) {
    for (const node of members) {
      const { file } = await run.pool.withEtcd(node, (etcd) => etcd.sizes());
      const quota = quotaOf(run.pool.host(node));
      if (file < quota) continue;
      throw new RepairError(
        `With no history left, the database on ${node} has ${file} bytes, and its quota is ${quota}. ` +
          "Raise etcd's --quota-backend-bytes on every member, one at a time, or delete objects.",
      );
    }
    await waitFor(run, { for: "etcd to take back its alarm", seconds: 60 }, () =>
      withQuorum(run, (etcd) => etcd.disarm("NOSPACE")),
    );
  },
};
