import { describe, expect, test, vi } from "vitest";
import { distroFor } from "../../../provider/engine.ts";
import { awaitApi } from "../../../provider/operations/api/await-api.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { beyond } from "../../../provider/operations/permission.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { grantOf, permissionsOf, ruleOfRestarts } from "../../../provider/plan/approval.ts";
import { beyondSettingUp } from "../../../provider/plan/unseen.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster, HAPROXY } from "../support/cluster.ts";
import { OkdCluster } from "../support/okd-cluster.ts";
import { is, OBJECT_CHANGES, stepsOf } from "../support/plans.ts";
import { Rke2Cluster } from "../support/rke2-cluster.ts";
import { CALLS, workingWorkloads } from "../support/workloads.ts";

vi.setConfig({ testTimeout: 120_000 });

const specOf = (cluster, settings = {}) => parseDeclaration({ nodes: cluster.nodes, ...settings }).spec;
const texts = (permissions) => permissions.map(({ text }) => text);
const labelled = () => new Cluster().adopt().declare("worker1", { labels: { rack: "a" } });

function print(cluster, more = {}) {
  const plan = cluster.plan({}, more);
  expect(plan.stages).not.toEqual([]);
  return grantOf(plan, specOf(cluster), { ...cluster.observed(), ...more });
}

function unprinted(printed, cluster, more = {}) {
  const plan = cluster.plan({}, more);
  expect(plan.refusals).toEqual([]);
  return texts(beyond(printed, permissionsOf(plan)));
}

function withNodes(cluster, change) {
  const { api } = cluster.observed();
  return { api: { ...api, nodes: api.nodes.map((node) => ({ ...node, ...change(node) })) } };
}

/** Its kubelet has stopped. */
function notReady(cluster, name) {
  const { hosts } = cluster.observed();
  const stopped = { hosts: { ...hosts, [name]: { ...hosts[name], startedAt: {} } } };
  return { ...withNodes(cluster, (node) => node.name === name && { ready: false }), ...stopped };
}

describe("a plan that was printed for a label does not allow", () => {
  test.each([
    ["remove the dead etcd member master3 (a3)", (cluster) => cluster.wipe("master3")],
    ["evict the pods of worker1", (cluster) => cluster.declare("worker1", { state: "absent", labels: undefined })],
    ["delete the Node worker1", (cluster) => cluster.declare("worker1", { state: "absent", labels: undefined })],
    ["Node: label rack=b on worker1", (cluster) => cluster.declare("worker1", { labels: { rack: "b" } })],
    ["Node: taint a=b:NoExecute on worker1", (cluster) => cluster.declare("worker1", { taints: ["a=b:NoExecute"] })],
  ])("%s", (text, happen) => {
    const cluster = labelled();
    const printed = print(cluster);
    expect(unprinted(printed, cluster)).toEqual([]);
    expect(unprinted(printed, happen(cluster))).toContain(text);
  });

  test("a restart", () => {
    const cluster = labelled();
    expect(unprinted(print(cluster), cluster, notReady(cluster, "worker1"))).toEqual(["restart kubelet on worker1"]);
  });
});

test("a file that was to change on a host allows no other there, and no other change to it", () => {
  const cluster = new Cluster().adopt().add("worker2", "10.0.1.22", ["worker"]);
  const printed = print(cluster);
  expect(texts(printed)).toContain("change /etc/hosts on lb");
  expect(unprinted(printed, cluster.add("master4", "10.0.1.4"))).toEqual(
    expect.arrayContaining([`change ${HAPROXY} on lb`, "change /etc/hosts on lb"]),
  );
});

describe("a move of every address, printed while the API is down,", () => {
  const NEW = { master1: "10.0.2.1", master2: "10.0.2.2", master3: "10.0.2.3", worker1: "10.0.2.21" };
  const moved = (addresses = NEW) => new Cluster().adopt().move(addresses);

  test("has only waits, the backup and the proof without a permission", () => {
    const steps = moved().plan().stages.flat();
    const free = steps
      .filter((step) => step.operation.permissions(step).length === 0)
      .map(({ operation }) => operation);
    expect(new Set(free)).toEqual(new Set([backUp, awaitApi, verify]));
  });

  test("allows what is left of it after any step", () => {
    const cluster = moved();
    const printed = print(cluster);
    const steps = cluster.plan().stages.flat();
    for (const step of steps.filter((one) => is(one, saveLedger, updateHost)).slice(0, -1)) {
      expect(unprinted(printed, cluster.perform(step)), step.title).toEqual([]);
    }
  });

  test("does not depend on the order in which hosts answer", () => {
    const cluster = moved().wipe("master2");
    const reversed = (byName) => Object.fromEntries(Object.entries(byName).reverse());
    const { hosts, members } = cluster.observed();
    expect(print(cluster, { hosts: reversed(hosts), members: reversed(members) })).toEqual(print(cluster));
  });

  test("allows its rules for no other addresses", () => {
    expect(unprinted(print(moved()), moved({ ...NEW, worker1: "10.0.2.22" }))).toEqual(
      expect.arrayContaining([expect.stringMatching(/make objects in the API follow/)]),
    );
  });
});

describe("where the API", () => {
  const DOWN = { api: undefined, apiServers: [] };
  const moved = () => new Cluster({ masters: 1, balancer: false }).adopt().move({ master1: "10.0.2.1" });
  const objectSteps = (plan) => ({
    ...plan,
    stages: [stepsOf(plan, ...OBJECT_CHANGES)],
  });

  test("comes back, a rule covers its list; where it goes, a list does not cover the rule", () => {
    const cluster = moved();
    const rule = permissionsOf(objectSteps(cluster.plan({}, DOWN)));
    const { api, members } = new Cluster({ masters: 1, balancer: false }).observed();
    const list = permissionsOf(objectSteps(cluster.plan({}, { api, members, apiServers: ["master1"] })));
    expect(texts(list).join()).toMatch(/^rewrite the stored configuration/);
    expect(beyond(rule, list)).toEqual([]);
    expect(beyond(list, rule)).toEqual(rule);
  });

  test("comes back, a kubelet that it shows as down may restart", () => {
    const cluster = labelled();
    expect(unprinted(print(cluster, DOWN), cluster, notReady(cluster, "worker1"))).toEqual([]);
  });

  test.each(["failed", "unknown"])(
    "has yet to miss a node whose call to it is %s, that kubelet alone may restart",
    (outcome) => {
      const cluster = new Cluster().adopt().wipe("master3");
      const workloads = workingWorkloads(["master1", "master2"]);
      const calls = [{ ...CALLS.endpoint, outcome, said: "no reply" }];
      workloads.traffic.value.nodes.worker1 = { value: { kubeProxy: "runs", calls } };
      const printed = print(cluster, { workloads });
      const rule = ruleOfRestarts(cluster.plan({}, { workloads }), { ...cluster.observed(), workloads });
      expect(rule).toMatch(/^The API may not be hearing from worker1\./);
      expect(unprinted(printed, cluster, notReady(cluster, "worker1"))).toEqual([]);
      expect(unprinted(printed, cluster, notReady(cluster, "master2"))).toContain("restart kubelet on master2");
      expect(ruleOfRestarts(cluster.plan(), cluster.observed())).toBeUndefined();
    },
  );
});

describe("with inputs that the preview did not know,", () => {
  function unseen(cluster, unknown, more = {}) {
    const plan = cluster.plan({}, more);
    expect(plan.stages).not.toEqual([]);
    return texts(
      beyondSettingUp(
        distroFor(cluster.observed()),
        plan,
        specOf(cluster),
        { ...cluster.observed(), ...more },
        unknown,
      ),
    );
  }
  const grown = (roles = ["worker"]) => new Cluster().adopt().add("fresh", "10.0.1.50", roles);

  test.each([[["worker"]], [["etcd", "control-plane"]]])("their node joins as %j", (roles) => {
    expect(unseen(grown(roles).declare("fresh", { labels: { rack: "a" } }), ["fresh"])).toEqual([]);
  });

  test.each([
    ["an RKE2 server", () => new Rke2Cluster().add("s4", "10.0.1.4"), "s4", {}],
    [
      "an OKD node",
      () => new OkdCluster().add("w2", "10.0.1.22"),
      "w2.example.com",
      { inventory: { host: "m1.example.com", file: "/etc/ansible/hosts" } },
    ],
  ])("%s joins by its installer's tasks", (_, make, name, settings) => {
    const cluster = make();
    const [plan, spec] = [cluster.plan(), specOf(cluster, settings)];
    expect(texts(beyondSettingUp(distroFor(cluster.observed()), plan, spec, cluster.observed(), [name]))).toEqual([]);
    expect(beyondSettingUp(distroFor(cluster.observed()), plan, spec, cluster.observed(), [])).not.toEqual([]);
  });

  test("a worker that was made anew joins at its new address", () => {
    expect(unseen(new Cluster().adopt().move({ worker1: "10.0.1.61" }).wipe("worker1"), ["worker1"])).toEqual([]);
  });

  test("their node is labelled, but no other", () => {
    expect(unseen(labelled(), ["worker1"])).toEqual([]);
    expect(unseen(labelled(), ["master1"])).toEqual(["Node: label rack=a on worker1"]);
  });

  test.each([
    ["another node joins", (cluster) => cluster.add("other", "10.0.1.51", ["worker"]), /install on other/],
    ["a node leaves", (cluster) => cluster.declare("worker1", { state: "absent" }), /delete the Node worker1/],
    ["a member is removed", (cluster) => cluster.wipe("master3"), /remove the dead etcd member master3/],
    ["a node moves", (cluster) => cluster.move({ worker1: "10.0.1.61" }), /move 10.0.1.21/],
  ])("the update halts if %s", (_, happen, text) => {
    expect(unseen(happen(grown()), ["fresh"]).join("\n")).toMatch(text);
  });

  test("the update halts at a restart that the join does not need", () => {
    const cluster = grown();
    expect(unseen(cluster, ["fresh"], notReady(cluster, "worker1"))).toEqual(["restart kubelet on worker1"]);
  });

  test("not even their own node's member is removed", () => {
    const all = Object.keys(new Cluster().nodes);
    expect(unseen(new Cluster().adopt().wipe("master3"), all)).toContain("remove the dead etcd member master3 (a3)");
  });
});
