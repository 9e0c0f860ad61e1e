import { nodePath } from "../clients/kubernetes.ts";
import type { StepOf } from "../plan/step.ts";
import { withApi } from "../run/cluster.ts";
import type { Run } from "../run/context.ts";
import { backUpObject } from "../run/object-backup.ts";
import type { NodeObject } from "../survey/api.ts";

export async function deleteNode(run: Run, { node }: StepOf<"delete-node">): Promise<void> {
  await withApi(run, { for: `the API to delete the Node ${node}`, seconds: 120 }, async (api) => {
    const object = await api.get<NodeObject>(nodePath(node));
    if (!object) return;
    await backUpObject(run, "node", object);
    await api.delete(nodePath(node));
  });
}
