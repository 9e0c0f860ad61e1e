import { cp, readFile, realpath, rename, writeFile } from "node:fs/promises";
import { applyTextChanges } from "../formats/change.ts";
import { BYTES } from "../formats/text.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { render } from "../run/render.ts";
import { changeHost } from "../run/write.ts";
import { localPath } from "../spec/parse.ts";

export async function updateInventory(
  run: Run,
  { changes }: Pick<StepOf<"update-inventory">, "changes">,
): Promise<void> {
  const { file = "", host } = run.spec.inventory ?? {};
  if (host) {
    const writes = await render(run, run.fleet.host(host), [{ path: file, changes }]);
    return changeHost(run, host, { writes, restart: [] });
  }
  // Overwriting a copy keeps the mode, which matters: the file may hold passwords.
  const path = await realpath(localPath(run.fleet.project, file));
  const temporary = `${path}.kubemend`;
  await cp(path, temporary);
  await writeFile(temporary, applyTextChanges(await readFile(path, BYTES), changes), { encoding: BYTES, flush: true });
  await rename(temporary, path);
}
