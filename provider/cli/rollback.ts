import { checkIdentities } from "../analyze/identity.ts";
import { present } from "../collections.ts";
import { inspect, planRollback, startRun } from "../engine.ts";
import type { Observed } from "../model/observed.ts";
import type { PastRun } from "../model/past-run.ts";
import type { HostPool } from "../observe/host-pool.ts";
import { observe } from "../observe/observe.ts";
import { observeRuns } from "../observe/runs.ts";
import { lastRepair, versionsOn } from "../plan/rollback/history.ts";
import type { Rollback } from "../plan/rollback/rollback.ts";
import { describeRefusals, RepairError } from "../problem.ts";
import { confirm } from "./confirm.ts";
import { print } from "./print.ts";
import { readStack } from "./stack.ts";

interface Proposal extends Rollback {
  readonly repair: readonly PastRun[];
  readonly observed: Observed;
}

async function propose(unchecked: Observed, pool: HostPool): Promise<Proposal> {
  const names = Object.keys(checkIdentities(pool.spec, unchecked).observed.hosts);
  const repair = lastRepair(await observeRuns(pool, names));
  const wanted = (name: string): string[] =>
    versionsOn(repair, name).flatMap(({ path, from, link }) => present([path, from, link?.hard ? link.to : undefined]));
  await Promise.all(names.map((name) => pool.read(name, { files: wanted(name) })));
  const observed = { ...unchecked, hosts: { ...pool.hosts } };
  return { repair, observed, ...planRollback(pool.spec, observed, repair) };
}

function describe({ repair, stages, irreversible }: Proposal): string {
  const steps = stages.flatMap((stage, index) =>
    stage.flatMap(({ title, sections }) => [
      `  ${index + 1}. ${title}`,
      ...sections.flatMap(({ details }) => details).map((detail) => `       ${detail}`),
    ]),
  );
  return [
    ...repair.map(
      ({ id, story }) => `Run ${id}, by ${story?.by.split(",")[0] ?? "someone"}: ${story?.outcome ?? "unknown"}.`,
    ),
    "",
    steps.length > 0 ? "To roll back:" : "It has no file or object left to put back.",
    ...steps,
    "",
    "What cannot be undone:",
    ...irreversible.map((note) => `- ${note}`),
  ].join("\n");
}

const idsOf = ({ repair }: Proposal): string[] => repair.map(({ id }) => id);

export async function rollback(stack: string | undefined, yes: boolean): Promise<number> {
  const { project, credentials, spec } = await readStack(stack);
  const shown = await inspect({ spec, credentials }, project, propose);
  if (shown.repair.length === 0)
    throw new RepairError("no host that answers remembers a run that is left to roll back.");
  if (shown.stages.length > 0 || shown.refusals.length === 0) print(`${describe(shown)}\n`);
  if (shown.refusals.length > 0) throw new RepairError(describeRefusals(shown.refusals));
  if (shown.stages.length === 0) return 0;
  if (!yes && !(await confirm("Roll back?", "Read the steps, then add --yes."))) return 1;
  const runner = await startRun({
    spec,
    credentials,
    project,
    command: "kubemend rollback",
    say: print,
    async plan(pool) {
      const locked = await propose(await observe(pool), pool);
      if (locked.refusals.length > 0) throw new RepairError(describeRefusals(locked.refusals));
      if (idsOf(locked).join() !== idsOf(shown).join())
        throw new RepairError("another run has come in between. Nothing was changed.");
      return { ...locked, undoes: idsOf(locked) };
    },
  });
  await runner.finish();
  print("Rolled back. Make the stack say what you want now, since the next `pulumi up` follows it.");
  return 0;
}
