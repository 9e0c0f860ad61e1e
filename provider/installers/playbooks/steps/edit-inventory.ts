import type { Run } from "../../../operations/run.ts";
import { updateInventory } from "../../../steps/update-inventory.ts";
import { Control } from "../control.ts";
import { plainEdits } from "../inventory.ts";
import type { TaskOf } from "../tasks.ts";

export async function editInventoryFile(run: Run, _: string, { edits }: TaskOf<"edit-inventory">): Promise<void> {
  const content = await new Control(run.fleet).readInventory();
  await updateInventory(run, { changes: [{ kind: "inventory", edits: plainEdits(content, edits) }] });
}
