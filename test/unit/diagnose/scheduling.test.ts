import { expect, test } from "vitest";
import { verdictOf } from "../../../provider/operations/verdict.ts";
import { healthOf } from "../../../provider/plan/result.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { faultsOf } from "../support/plans.ts";

const CORDONED = { unschedulable: true };
const PRESSED = { taints: ["node.kubernetes.io/disk-pressure:NoSchedule"] };
const TAINTED = { taints: ["node-role.kubernetes.io/control-plane:NoSchedule"] };

function planWith(marks) {
  const cluster = new Cluster({ masters: 1, workers: 2 }).adopt();
  const { api } = cluster.observed();
  const nodes = api.nodes.map((node) => ({ ...node, ...{ master1: TAINTED, ...marks }[node.name] }));
  return cluster.plan({}, { api: { ...api, nodes } });
}

test("a cluster in which no Node takes a pod is not healthy, and no cordon is ended", () => {
  const plan = planWith({ worker1: CORDONED, worker2: PRESSED });
  expect(faultsOf(plan)).toEqual([
    "No new pod can run: every worker is cordoned (worker1) or under disk pressure (worker2).",
  ]);
  expect(healthOf(plan)).toBe("unhealthy");
  expect(plan.refusals).toEqual([]);
  expect(plan.stages.flat().map(({ title }) => title)).toEqual(["prove that the cluster works"]);
});

test.each([
  ["one of two workers is cordoned", { worker1: CORDONED }],
  ["a master takes pods", { master1: {}, worker1: CORDONED, worker2: CORDONED }],
  ["the other worker has a taint of the owner's", { worker1: CORDONED, worker2: { taints: ["gpu:NoSchedule"] } }],
])("a cluster is healthy where %s", (_, marks) => {
  expect(healthOf(planWith(marks))).toBe("healthy");
});

test.each([
  [["worker1"], "The cluster works."],
  [["worker1", "worker2"], "The control plane works, but no worker answers to run pods."],
])("while %j do not answer, `up` says: %s", (pending, said) => {
  const { spec } = parseDeclaration({ nodes: new Cluster({ workers: 2 }).nodes });
  expect(verdictOf(spec, [], false, pending)).toBe(`${said} Still pending, for a later \`up\`: ${pending.join(", ")}.`);
});
