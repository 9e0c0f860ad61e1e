import { sh } from "../formats/shell.ts";
import type { Run } from "../operations/run.ts";
import { DROP_REDIRECTS, UNPARK_FILES } from "../operations/support/redirects.ts";
import type { StepOf } from "../plan/step.ts";
import { CHANGE_LOCK } from "../scripts/change-lock.ts";

export async function clearLeftovers(run: Run, { node }: Pick<StepOf<"clear-leftovers">, "node">): Promise<void> {
  await run.fleet.connection(node).run(sh`${[CHANGE_LOCK, DROP_REDIRECTS, UNPARK_FILES]}`);
}
