import { nodePath } from "../clients/kubernetes.ts";
import type { NodeObject } from "../observe/api.ts";
import type { Run } from "../operations/run.ts";
import { withApi } from "../operations/support/cluster.ts";
import { backUpObject } from "../operations/support/object-backup.ts";
import type { StepOf } from "../plan/step.ts";

export async function deleteNode(run: Run, { node }: StepOf<"delete-node">): Promise<void> {
  await withApi(run, { for: `the API to delete the Node ${node}`, seconds: 120 }, async (api) => {
    const object = await api.get<NodeObject>(nodePath(node));
    if (!object) return;
    await backUpObject(run, "node", object);
    await api.delete(nodePath(node));
  });
}
