import { expect, test } from "vitest";
import { accepts, askConsent } from "../../../provider/analyze/consent.ts";
import { observePodsAtRisk, podsOn } from "../../../provider/observe/api.ts";
import { drain } from "../../../provider/operations/api/drain.ts";
import { messageOf } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localRun } from "../support/local-run.ts";
import { eventually, realApi } from "../support/real-api.ts";

const folder = scratchFolder();
const cluster = realApi(folder);
const post = (path, body) => cluster.api.call("POST", `/api/v1/${path}`, { body });
const ownedBy = (kind, controller = true) => [{ apiVersion: "apps/v1", kind, name: "owner", uid: "1", controller }];
const SCRATCH = [{ name: "scratch", emptyDir: {} }];

function addPod(nodeName, name, ownerReferences?, volumes?) {
  const spec = { nodeName, volumes, terminationGracePeriodSeconds: 0, containers: [{ name: "a", image: "a" }] };
  return eventually(() => post("namespaces/default/pods", { metadata: { name, ownerReferences }, spec }));
}

async function drained(node, acceptDataLoss?) {
  const run = localRun(cluster, folder);
  const action = { node, reachable: false, cordon: [node] };
  const said = await drain.run({ ...run, spec: { ...run.spec, acceptDataLoss } }, action).then(() => "", messageOf);
  const left = (await podsOn(cluster.api, node)).map(({ metadata }) => metadata.name);
  const { spec } = await cluster.api.get(`/api/v1/nodes/${node}`);
  return { said, left, cordoned: spec.unschedulable ?? false, consent: /acceptDataLoss: (\S+)/.exec(said)?.[1] };
}

test("a drain stops before it changes anything, and goes on with the consent that it printed", async () => {
  await post("nodes", { metadata: { name: "w1" } });
  await addPod("w1", "bare");
  await addPod("w1", "cache", ownedBy("ReplicaSet"), SCRATCH);
  await addPod("w1", "daemon", ownedBy("DaemonSet"), SCRATCH);
  await addPod("w1", "owned", ownedBy("ReplicaSet", false));
  await addPod("w1", "web", ownedBy("ReplicaSet"));
  const { spec } = parseDeclaration({ nodes: { w1: { state: "absent" } } });
  expect(await observePodsAtRisk(cluster.api, [{ name: "w1" }], spec)).toMatchObject([
    { node: "w1", name: "default/bare", unmanaged: true, volumes: [] },
    { name: "default/cache", unmanaged: false, volumes: ["scratch"] },
    { name: "default/owned", unmanaged: true },
  ]);

  const refused = await drained("w1");
  expect(refused).toMatchObject({ left: ["bare", "cache", "daemon", "owned", "web"], cordoned: false });
  expect(refused.said).toMatch(/default\/bare \(no controller.*default\/cache \(its data in scratch/);
  // As after a drain that was interrupted.
  await cluster.api.delete("/api/v1/namespaces/default/pods/owned");
  expect(await drained("w1", refused.consent)).toMatchObject({ said: "", left: ["daemon"], cordoned: true });
});

test("consent does not pass to a new pod, even of the same name", async () => {
  await post("nodes", { metadata: { name: "w2" } });
  await addPod("w2", "job");
  const { consent } = await drained("w2");
  await cluster.api.delete("/api/v1/namespaces/default/pods/job");
  await addPod("w2", "job");
  expect(await drained("w2", consent)).toMatchObject({ said: expect.stringContaining("default/job"), left: ["job"] });
});

test("one line holds the consent for etcd and for pods, and drops what it replaces", () => {
  const asked = (acceptDataLoss, values) => askConsent({ acceptDataLoss }, "", values).remedy;
  expect(asked("rebuild-c1d,pod/a/old/1", ["pod/a/b/2"])).toMatch(/acceptDataLoss: rebuild-c1d,pod\/a\/b\/2$/);
  expect(asked("pod/a/b/2,rebuild-0", ["rebuild-c1d"])).toMatch(/: pod\/a\/b\/2,rebuild-c1d$/);
  const { spec } = parseDeclaration({ acceptDataLoss: ["rebuild-c1d", "pod/a/b/2"] });
  expect(["rebuild-c1d", "pod/a/b/2", "pod/a/b"].map((value) => accepts(spec, value))).toEqual([true, true, false]);
});
