import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { on } from "node:events";
import { createInterface } from "node:readline";
import { sh } from "../../formats/shell.ts";
import { atLeast } from "../../formats/version.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";
import { always, none, onNode, type Operation } from "../operation.ts";
import { toChange } from "../permission.ts";
import { countVoters, nodesWith } from "../support/cluster.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface MoveLeader {
  readonly node: string;
}

// Whatever becomes of us, the host lets its API server go on after two seconds.
const PAUSE = sh`
  ${FIND_PROCESSES}
  servers=$(pids kube-apiserver)
  trap '' HUP PIPE; trap 'kill -CONT $servers 2>/dev/null || true' EXIT
  echo armed; read -r _
  kill -STOP $servers 2>/dev/null || true
  echo paused; timeout 2 head -n 1`;

async function said({ stdout }: ChildProcessWithoutNullStreams, word: string): Promise<void> {
  const lines = createInterface(stdout);
  try {
    for await (const [line] of on(lines, "line", { close: ["close"] })) if (line === word) return;
  } finally {
    lines.close();
  }
  ensure(false, "an API server could not be paused");
}

/**
 * etcd drops the writes that arrive during a handover, and their clients get an error seconds later.
 * So the API servers are paused for that moment, and requests wait in their sockets instead.
 */
export const moveLeader: Operation<MoveLeader> = {
  name: "move-leader",
  describe: ({ node }, cluster) => onNode(cluster, node, "etcd", "hand etcd's leadership to a member that is done"),
  permissions: ({ node }) => [toChange(`hand over etcd's leadership from ${node}`, { moveLeader: node })],
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { node }) {
    await waitFor(run, { for: `etcd's leadership to leave ${node}`, seconds: 60 }, async () => {
      const { working } = await countVoters(run);
      await run.pool.withEtcd(node, async (etcd) => {
        const { leader, memberId, version } = await etcd.status();
        if (!leader || !atLeast(version, 3, 3)) return;
        const heir = working.find(({ id }) => id !== memberId);
        ensure(heir, "no other member answers");
        const sessions = nodesWith(run, "control-plane").map((name) => run.pool.connection(name).start(PAUSE, 30));
        try {
          await Promise.all(sessions.map((session) => said(session, "armed")));
          await Promise.all(sessions.map((session) => (session.stdin.write("\n"), said(session, "paused"))));
          // Lets the writes that were under way commit.
          await etcd.quorumRead();
          await etcd.moveLeader(heir.id);
        } finally {
          for (const { stdin } of sessions) stdin.end();
        }
      });
    });
  },
};
