import { lostMarks } from "../../analyze/last-working.ts";
import { nodePath } from "../../clients/kubernetes.ts";
import { forAll, present } from "../../collections.ts";
import type { WorkingNode } from "../../formats/last-working.ts";
import { parseTaint } from "../../formats/taint.ts";
import type { NodeState } from "../../model/api.ts";
import { type NodeObject, toNodeState } from "../../observe/api.ts";
import { never, none, type Operation, under } from "../operation.ts";
import { type ListedObject, toChange, toChangeObjects } from "../permission.ts";
import { withApi } from "../support/cluster.ts";
import { backUpObject } from "../support/object-backup.ts";

export interface RestoreNodes {
  /** As of the last `up`. */
  readonly nodes: Readonly<Record<string, WorkingNode>>;
  /** Those that were seen to be deleted. While the API is down, any may be. */
  readonly listed?: readonly ListedObject[];
}

const PURPOSE = "give each Node that was deleted its labels and taints of the last `up`";

/** Made by us, it has its taints before any pod can be scheduled there. Its pods keep their addresses if the range is free. */
function newNode(name: string, was: WorkingNode, others: readonly NodeState[]): object {
  const isFree = !others.some(({ podCidrs = [] }) => podCidrs.some((range) => was.podCidrs.includes(range)));
  const ranges = isFree && was.podCidrs.length > 0 ? { podCIDR: was.podCidrs[0], podCIDRs: was.podCidrs } : {};
  const metadata = { name, labels: was.labels, annotations: was.annotations };
  return { apiVersion: "v1", kind: "Node", metadata, spec: { taints: present(was.taints.map(parseTaint)), ...ranges } };
}

export const restoreNodes: Operation<RestoreNodes> = {
  name: "restore-nodes",
  describe: ({ listed }) =>
    under(
      "ClusterHealth",
      `${listed ? "" : "once the API answers, "}${PURPOSE}`,
      listed?.map(({ text }) => text),
    ),
  permissions: ({ listed }) => toChangeObjects(toChange(PURPOSE, { restoreNodes: true }), listed),
  needsBackup: never,
  downtime: none,
  files: none,
  async run(run, { nodes }) {
    await withApi(run, { for: "the API to take the Nodes", seconds: 120 }, async (api) => {
      const objects = await api.list<NodeObject>("/api/v1/nodes");
      await forAll(Object.entries(nodes), async ([name, was]) => {
        const object = objects.find(({ metadata }) => metadata.name === name);
        const lost = lostMarks(was, object && toNodeState(object));
        if (!lost) return;
        if (object) {
          await backUpObject(run, "node", object);
          const taints = [...(object.spec?.taints ?? []), ...present(lost.taints.map(parseTaint))];
          await api.patch(nodePath(name), {
            metadata: { resourceVersion: object.metadata.resourceVersion, labels: lost.labels },
            spec: { taints },
          });
        } else await api.call("POST", "/api/v1/nodes", { body: newNode(name, was, objects.map(toNodeState)) });
        run.say(`  the Node ${name} has its labels and taints again`);
      });
    });
  },
};
