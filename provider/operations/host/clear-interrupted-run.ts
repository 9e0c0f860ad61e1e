import { sh } from "../../formats/shell.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";
import { DROP_REDIRECTS, UNPARK_FILES } from "../support/redirects.ts";

export interface ClearInterruptedRun {
  readonly node: string;
}

export const clearInterruptedRun: Operation<ClearInterruptedRun> = {
  name: "clear-interrupted-run",
  describe: ({ node }) => under("RepairPlan", `clear what an interrupted run left on ${node}`),
  permissions: ({ node }) => [toChange(`clear what an interrupted run left on ${node}`, { clear: node })],
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { node }) {
    await run.pool.connection(node).run(sh`${[CHANGE_LOCK, DROP_REDIRECTS, UNPARK_FILES]}`);
  },
};
