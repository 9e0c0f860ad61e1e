import { nodePath } from "../../clients/kubernetes.ts";
import type { NodeObject } from "../../observe/api.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toRemove } from "../permission.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObject } from "../support/object-backup.ts";

export interface DeleteNode {
  readonly node: string;
}

export const deleteNode: Operation<DeleteNode> = {
  name: "delete-node",
  describe: ({ node }, cluster) => onNode(cluster, node, "kubelet", "delete its Node"),
  permissions: ({ node }) => [toRemove(`delete the Node ${node}`, { deleteNode: node })],
  needsBackup: unlessWorker,
  downtime: none,
  files: none,
  async run(run, { node }) {
    await withApi(run, { for: `the API to delete the Node ${node}`, seconds: 120 }, async (api) => {
      const object = await api.get<NodeObject>(nodePath(node));
      if (!object) return;
      await backUpObject(run, "node", object);
      await api.delete(nodePath(node));
    });
  },
};
