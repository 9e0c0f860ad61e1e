import { readFile } from "node:fs/promises";
import { describeChanges } from "../../analyze/files/describe.ts";
import { saveFile } from "../../clients/local-file.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { BYTES } from "../../formats/text.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { localPath } from "../../spec/parse.ts";
import type { Spec } from "../../spec/spec.ts";
import type { FilePreview } from "../file-preview.ts";
import { render } from "../files/render.ts";
import { changeHost } from "../files/write.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { toChange } from "../permission.ts";

export interface UpdateInventory {
  readonly changes: readonly Change[];
}

export function inventoryPlace({ inventory }: Spec): string {
  return `${inventory?.file}${inventory?.host ? ` on ${inventory.host}` : ""}`;
}

export function previewInventory(
  preview: FilePreview,
  { spec, observed }: ClusterState,
  edit: (content: string) => string,
): void {
  preview.rewrite(spec.inventory?.host, spec.inventory?.file ?? "", edit, observed.inventory?.content);
}

export const updateInventory: Operation<UpdateInventory> = {
  name: "update-inventory",
  describe: ({ changes }, { spec, observed }) =>
    under("ClusterHealth", `update the inventory ${inventoryPlace(spec)}`, [
      describeChanges(observed.inventory?.content ?? "", changes),
    ]),
  permissions: ({ changes }) => changes.map((change) => toChange("change the inventory", { inventory: change })),
  needsBackup: never,
  downtime: none,
  files: ({ changes }, preview, cluster) =>
    previewInventory(preview, cluster, (content) => applyTextChanges(content, changes)),
  async run(run, { changes }) {
    const { file = "", host } = run.spec.inventory ?? {};
    if (host) {
      const writes = await render(run, run.pool.host(host), [{ path: file, changes }]);
      return changeHost(run, host, { writes, restart: [] });
    }
    const path = localPath(run.pool.project, file);
    saveFile(path, Buffer.from(applyTextChanges(await readFile(path, BYTES), changes), BYTES));
  },
};
