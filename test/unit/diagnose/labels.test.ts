import { expect, test } from "vitest";
import { patchNode } from "../../../provider/operations/api/patch-node.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { Cluster } from "../support/cluster.ts";
import { stepsOf } from "../support/plans.ts";

const MASTER = "node-role.kubernetes.io/master";
const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";
const UNBALANCED = "node.kubernetes.io/exclude-from-external-load-balancers";
const SOCKET = { "kubeadm.alpha.kubernetes.io/cri-socket": "unix:///run/containerd/containerd.sock" };

test.each([
  ["v1.17.17", [MASTER], [MASTER], SOCKET],
  ["v1.20.0", [MASTER, CONTROL_PLANE], [MASTER], SOCKET],
  ["v1.23.17", [MASTER, CONTROL_PLANE, UNBALANCED], [MASTER], SOCKET],
  ["v1.24.0", [CONTROL_PLANE, UNBALANCED], [MASTER, CONTROL_PLANE], SOCKET],
  ["v1.25.0", [CONTROL_PLANE, UNBALANCED], [CONTROL_PLANE], SOCKET],
  ["v1.34.3", [CONTROL_PLANE, UNBALANCED], [CONTROL_PLANE], {}],
])("a new master of %s is marked as that kubeadm would", (version, labels, taints, annotations) => {
  const [step] = stepsOf(new Cluster({ masters: 2, version }).add("master3", "10.0.1.3").plan(), patchNode);
  expect(Object.keys(step.asMaster.labels)).toEqual(labels);
  expect(step.asMaster.addTaints).toEqual(taints.map((key) => `${key}:NoSchedule`));
  expect(step.annotations).toEqual(annotations);
});

test("a new master that is also a worker gets no taint", () => {
  const cluster = new Cluster({ masters: 2 }).add("master3", "10.0.1.3", ["etcd", "control-plane", "worker"]);
  expect(stepsOf(cluster.plan(), patchNode)).toMatchObject([{ asMaster: { addTaints: [] } }]);
});

test("declared labels and taints are applied with no backup and no restart", () => {
  const plan = new Cluster().declare("worker1", { labels: { disk: "ssd" }, taints: ["db=yes:NoSchedule"] }).plan();
  expect(plan.stages.flat()).toMatchObject([
    { operation: saveLedger },
    { operation: patchNode, node: "worker1", marks: { labels: { disk: "ssd" }, addTaints: ["db=yes:NoSchedule"] } },
    { operation: saveLedger },
    { operation: verify },
  ]);
});
