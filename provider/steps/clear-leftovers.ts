import { sh } from "../clients/shell.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { CHANGE_LOCK } from "../run/lock.ts";
import { DROP_REDIRECTS, UNPARK_FILES } from "../run/redirects.ts";

export async function clearLeftovers(run: Run, { node }: Pick<StepOf<"clear-leftovers">, "node">): Promise<void> {
  await run.fleet.connection(node).run(sh`${[CHANGE_LOCK, DROP_REDIRECTS, UNPARK_FILES]}`);
}
