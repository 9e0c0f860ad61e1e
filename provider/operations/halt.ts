import { describeProblem, type Problem, RepairError } from "../problem.ts";
import { never, none, type Operation, under } from "./operation.ts";

/** Stands in for the proof where something is left that only a person can mend, so that `up` does not end well. */
export const halt: Operation<{ readonly left: readonly Problem[] }> = {
  name: "halt",
  describe: ({ left }) =>
    under(
      "ClusterHealth",
      `stop, since ${left.length === 1 ? "1 problem is" : `${left.length} problems are`} left to you`,
    ),
  permissions: none,
  needsBackup: never,
  downtime: none,
  files: none,
  run: (_, { left }) =>
    Promise.reject(
      new RepairError(["The cluster does not work yet.", ...left.map((one) => `- ${describeProblem(one)}`)].join("\n")),
    ),
};
