import path from "node:path";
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
  /** One of the files beside the inventory, in place of that. */
  readonly beside?: string;
}

function targetOf({ inventory }: Spec, beside?: string): Spec["inventory"] {
  if (!inventory || !beside) return inventory;
  const paths = inventory.host ? path.posix : path;
  return { ...inventory, file: paths.join(paths.dirname(inventory.file), beside) };
}

function contentOf({ observed: { inventory } }: ClusterState, beside?: string): string | undefined {
  return beside ? inventory?.beside?.[beside] : inventory?.content;
}

export function inventoryPlace(spec: Spec, beside?: string): string {
  const { file, host } = targetOf(spec, beside) ?? {};
  return `${file}${host ? ` on ${host}` : ""}`;
}

export function previewInventory(
  preview: FilePreview,
  cluster: ClusterState,
  edit: (content: string) => string,
  beside?: string,
): void {
  const { file = "", host } = targetOf(cluster.spec, beside) ?? {};
  preview.rewrite(host, file, edit, contentOf(cluster, beside));
}

export const updateInventory: Operation<UpdateInventory> = {
  name: "update-inventory",
  describe: ({ changes, beside }, cluster) =>
    under("ClusterHealth", `update the inventory ${inventoryPlace(cluster.spec, beside)}`, [
      describeChanges(contentOf(cluster, beside) ?? "", changes),
    ]),
  permissions: ({ changes, beside }) =>
    changes.map((change) => toChange("change the inventory", { inventory: change, beside })),
  needsBackup: never,
  downtime: none,
  files: ({ changes, beside }, preview, cluster) =>
    previewInventory(preview, cluster, (content) => applyTextChanges(content, changes), beside),
  async run(run, { changes, beside }) {
    const { file = "", host } = targetOf(run.spec, beside) ?? {};
    if (host) {
      const writes = await render(run, run.pool.host(host), [{ path: file, changes }]);
      return changeHost(run, host, { writes, restart: [] });
    }
    const local = localPath(run.pool.project, file);
    saveFile(local, Buffer.from(applyTextChanges(await readFile(local, BYTES), changes), BYTES));
  },
};
