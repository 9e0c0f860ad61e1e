import { listOf } from "../../problem.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import { assertServing } from "../support/cluster.ts";
import { waitFor } from "../support/wait.ts";

/** It follows the step that stops the member whose data differs, since no read is answered, nor counted, until then. */
export const disarmCorrupt: Operation<{ readonly members: readonly string[] }> = {
  name: "disarm-corrupt",
  describe: ({ members }) =>
    under("ClusterHealth", `disarm etcd's alarm CORRUPT, since ${listOf(members)} have the same data`),
  permissions: () => [toChange("disarm etcd's alarm CORRUPT", { disarm: "CORRUPT" })],
  needsBackup: always,
  downtime: none,
  files: none,
  async run(run, { members: [member = ""] }) {
    await waitFor(run, { for: "etcd to take back its alarm", seconds: 120, logOf: [member, "etcd"] }, async () => {
      await run.pool.withEtcd(member, (etcd) => etcd.disarm("CORRUPT"));
      await assertServing(run, member);
    });
  },
};
