import { readFile } from "node:fs/promises";
import { saveFile } from "../clients/local-file.ts";
import { applyTextChanges } from "../formats/change.ts";
import { BYTES } from "../formats/text.ts";
import { render } from "../operations/files/render.ts";
import { changeHost } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import type { StepOf } from "../plan/step.ts";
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
  const path = localPath(run.fleet.project, file);
  saveFile(path, Buffer.from(applyTextChanges(await readFile(path, BYTES), changes), BYTES));
}
