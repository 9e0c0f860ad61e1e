import { expect, test } from "vitest";
import { exhaustedBudgets, readLeaders } from "../../../provider/observe/api.ts";
import { standInApi } from "../support/stand-in-api.ts";

const RECORD = { holderIdentity: "Master1_6f1c-42", renewTime: "2020-01-02T03:04:05Z" };
const LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler";
const ENDPOINTS = "/api/v1/namespaces/kube-system/endpoints/kube-scheduler";
const annotated = (record) => ({
  metadata: { annotations: { "control-plane.alpha.kubernetes.io/leader": JSON.stringify(record) } },
});
const list = (...items) => [200, { items, metadata: {} }];

test.each([
  ["the Endpoints annotation, before Leases", { [ENDPOINTS]: [200, annotated(RECORD)] }],
  [
    "its Lease, whatever an old annotation says",
    { [LEASE]: [200, { spec: RECORD }], [ENDPOINTS]: [200, annotated({ holderIdentity: "old_1" })] },
  ],
])("a stand-in's leader is read from %s", async (_, replies) => {
  expect(await readLeaders(await standInApi(replies))).toEqual([
    { component: "kube-scheduler", hostname: "master1", renewedAt: Date.parse(RECORD.renewTime) },
  ]);
});

test.each([
  ["v1.17.17", "v1beta1"],
  ["v1.34.3", "v1"],
])("a stand-in for %s has its exhausted budgets read from policy/%s", async (version, policy) => {
  const budget = (name, disruptionsAllowed) => ({
    metadata: { namespace: "shop", name },
    spec: { selector: { matchLabels: { app: name } } },
    status: { disruptionsAllowed },
  });
  const pod = (nodeName, phase) => ({ metadata: {}, spec: { nodeName }, status: { phase } });
  const api = await standInApi({
    [`/apis/policy/${policy}/poddisruptionbudgets`]: list(budget("db", 0), budget("web", 1)),
    "/api/v1/namespaces/shop/pods": (query) =>
      query.get("labelSelector") === "app=db" ? list(pod("worker1", "Running"), pod("worker2", "Succeeded")) : list(),
  });
  expect(await exhaustedBudgets(api, version)).toEqual([{ name: "shop/db", nodes: ["worker1"] }]);
});
