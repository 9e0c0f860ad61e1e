import { type Ledger, LEDGER_FILE, RUNS_FOLDER } from "../formats/ledger.ts";
import { sh } from "../formats/shell.ts";
import { saveJson } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import { pruneRuns } from "../operations/support/prune.ts";
import type { StepOf } from "../plan/step.ts";
import { CHANGE_LOCK } from "../scripts/change-lock.ts";

/** Members that joined in this run got their ids after the plan was made. */
function withNewMembers({ fleet, facts }: Run, ledger: Ledger): Ledger {
  const nodes = Object.entries(ledger.nodes).map(([name, node]) => {
    const id = fleet.hosts[name]?.etcdData?.memberId;
    const isNew = id && id !== facts.hosts[name]?.etcdData?.memberId && node.roles.includes("etcd");
    return [name, isNew ? { ...node, memberId: id } : node] as const;
  });
  return { ...ledger, nodes: Object.fromEntries(nodes) };
}

export async function record(run: Run, step: StepOf<"record">): Promise<void> {
  const ledger = withNewMembers(run, step.ledger);
  // An open repair may still be rolled back through its old runs.
  const isSettled = run.ledger && ledger.moves.every(({ finished }) => finished);
  const pruning = isSettled ? pruneRuns(RUNS_FOLDER, Date.now(), run.spec.restore?.run) : sh``;
  const script = sh`${[CHANGE_LOCK, saveJson(LEDGER_FILE, ledger), pruning]}`;
  await run.fleet.runOn(run.trusted, script);
  run.ledger = ledger;
}
