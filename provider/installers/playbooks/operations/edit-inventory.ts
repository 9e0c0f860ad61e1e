import { editInventory } from "../../../formats/inventory/ansible.ts";
import { inventoryPlace, previewInventory, updateInventory } from "../../../operations/host/update-inventory.ts";
import { none, onNode, type Operation, unlessWorker } from "../../../operations/operation.ts";
import { toChangeOn } from "../../../operations/permission.ts";
import { Control } from "../control.ts";
import { describeInventoryEdit, type AnsibleEdit, plainEdits } from "../inventory.ts";

export interface EditAnsibleInventory {
  readonly node: string;
  readonly edits: readonly AnsibleEdit[];
}

export const editAnsibleInventory: Operation<EditAnsibleInventory> = {
  name: "edit-ansible-inventory",
  describe: ({ node, edits }, cluster) =>
    onNode(
      cluster,
      node,
      "host",
      `edit the inventory, ${inventoryPlace(cluster.spec)}`,
      edits.map(describeInventoryEdit),
    ),
  permissions: ({ node, edits }) => [
    { ...toChangeOn(node, "edit the inventory", { inventory: edits }), text: `edit the inventory for ${node}` },
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files: ({ edits }, preview, cluster) =>
    previewInventory(preview, cluster, (content) => editInventory(content, plainEdits(content, edits))),
  async run(run, { edits }) {
    const content = await new Control(run.pool).readInventory();
    await updateInventory.run(run, { changes: [{ kind: "inventory", edits: plainEdits(content, edits) }] });
  },
};
