import { createRequire } from "node:module";
import * as pulumi from "@pulumi/pulumi";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { Cluster } from "../../../provider/index.ts";
import { inspectWith } from "../../../provider/observe/inspect.ts";
import { Cluster as Model } from "../support/cluster.ts";
import { runProgram, secretIn } from "./program.ts";

vi.mock("../../../provider/observe/inspect.ts");
vi.setConfig({ testTimeout: 60_000 });
vi.spyOn(console, "log").mockReturnValue();
const complaints = vi.spyOn(console, "warn").mockReturnValue();

let model: Model;

beforeEach(() => {
  model = new Model({ masters: 1, workers: 2, balancer: false }).adopt();
  vi.mocked(inspectWith)
    .mockReset()
    .mockImplementation(async () => model.observed());
});

const declare = (settings = {}) => new Cluster("c", { nodes: model.nodes, ...settings });

// First, since a package stays loaded.
test("neither optional package is loaded until it is used", async () => {
  const loaded = () =>
    ["command", "kubernetes"].filter((name) =>
      Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes(`@pulumi/${name}/`)),
    );
  await runProgram(declare);
  expect(loaded()).toEqual([]);
  await runProgram(() => declare().provider);
  expect(loaded()).toEqual(["kubernetes"]);
  model.declare("worker1", { after: "true" });
  await runProgram(declare);
  expect(loaded()).toEqual(["command", "kubernetes"]);
});

test("the types, names, and shim that users' state holds stay as they are", async () => {
  const { order, inputsOf } = await runProgram(declare);
  expect(order.toSorted()).toEqual([
    "Cluster c",
    "ClusterHealth c",
    "ControlPlaneNode c-master1",
    "EtcdMember c-master1",
    "NodeAddress c-master1",
    "NodeAddress c-worker1",
    "NodeAddress c-worker2",
    "RepairPlan c",
    "Stack kubemend-test",
    "WorkerNode c-worker1",
    "WorkerNode c-worker2",
  ]);
  expect(inputsOf("NodeAddress c-worker1")).toEqual({
    cluster: "c",
    node: "worker1",
    address: "10.0.1.21",
    state: "present",
    __provider: expect.stringContaining('"kubemend/handlers"'),
  });
  expect(inputsOf("NodeAddress c-worker1").__provider).not.toContain(process.cwd());
});

test("a wiped master's resources carry their facts, the reason and their own steps", async () => {
  model = new Model().adopt().wipe("master2").move({ master2: "10.0.2.2" });
  let cluster;
  const { inputsOf } = await runProgram(() => (cluster = declare()));
  expect(inputsOf("EtcdMember c-master2")).toMatchObject({
    peerUrl: "https://10.0.2.2:2380",
    repair: {
      action: "rejoin",
      reason: expect.stringContaining("HostBlank"),
      steps: expect.arrayContaining([expect.stringMatching(/^\d+\. remove the dead etcd member master2/)]),
    },
  });
  expect(inputsOf("ControlPlaneNode c-master2")).toMatchObject({
    advertiseAddress: "10.0.2.2",
    endpoint: "10.0.1.100:6443",
  });
  expect(inputsOf("WorkerNode c-worker1")).not.toHaveProperty("repair");
  expect(cluster.etcdMembers.master2).toBeInstanceOf(pulumi.dynamic.Resource);
});

test("a healthy cluster's outputs are what was just seen", async () => {
  let cluster;
  await runProgram(() => (cluster = declare()), { preview: true });
  expect(await cluster.controlPlane.promise()).toMatchObject({
    master1: {
      memberId: "a1",
      peerUrl: "https://10.0.1.1:2380",
      etcdVersion: "3.6.5",
      certificatesExpire: expect.stringMatching(/^\d{4}-/),
      status: "healthy",
    },
  });
});

describe("inputs", () => {
  test("may be outputs and promises, and a secret one does not hide the rest", async () => {
    model.nodes.worker1 = { ...model.nodes.worker1, address: pulumi.output("10.0.1.21") };
    const nodes = { ...model.nodes, worker2: { ...model.nodes.worker2, address: Promise.resolve("10.0.1.22") } };
    const { inputsOf } = await runProgram(() => declare({ nodes, ssh: pulumi.secret({ password: "hush" }) }));
    expect(["c-worker1", "c-worker2"].map((name) => inputsOf(`WorkerNode ${name}`).address)).toEqual([
      "10.0.1.21",
      "10.0.1.22",
    ]);
    expect(secretIn(inputsOf("RepairPlan c").order)).not.toContain("hush");
    expect(secretIn(inputsOf("RepairPlan c").credentials)).toContain("hush");
  });

  test("that are unknown leave the hosts unread, and every resource declared", async () => {
    model.declare("worker1", { before: "true" });
    const known = await runProgram(declare, { preview: true });
    vi.mocked(inspectWith).mockClear();
    const unknown = await runProgram(() => declare({ endpoint: pulumi.output(pulumi.unknown) }), { preview: true });
    expect(unknown.order.toSorted()).toEqual(known.order.toSorted());
    expect(inspectWith).not.toHaveBeenCalled();
    expect(complaints).toHaveBeenCalledWith(expect.stringContaining("Not known yet: endpoint."));
  });

  test.each([
    ["nodes", pulumi.output({})],
    ["nodes.a", { a: Promise.resolve({}) }],
    ["nodes.a.roles", { a: { roles: [pulumi.output("worker")] } }],
    ["nodes.a.state", { a: { state: pulumi.output("absent") } }],
  ])("%s must be plain", (where, nodes) =>
    runProgram(() => expect(() => declare({ nodes })).toThrow(`${where} decides which resources exist`)),
  );
});

describe("two clusters", () => {
  test("cannot have one name", () =>
    runProgram(() => {
      declare();
      expect(declare).toThrow("Two clusters are named c.");
    }));

  test("get different names for their nodes' resources", async () => {
    model.add("x-lb", "10.0.1.90", []).add("lb", "10.0.1.91", []);
    const { order } = await runProgram(() => [declare(), new Cluster("c-x", { nodes: model.nodes })]);
    expect(order).toEqual(expect.arrayContaining(["NodeAddress c-x-lb", "NodeAddress c-x/lb"]));
    expect(new Set(order).size).toBe(order.length);
  });
});

describe("cluster.provider", () => {
  test("waits for the proof, and gets the kubeconfig that follows the repair as a secret", async () => {
    model.declare("worker1", { labels: { rack: "a" } });
    const { order, inputsOf } = await runProgram(() => declare().provider, { slow: /ClusterHealth/ });
    expect(order.slice(-2)).toEqual(["ClusterHealth c", "kubernetes c"]);
    expect(secretIn(inputsOf("kubernetes c").kubeconfig)).toBe("after the repair");
    expect(inputsOf("kubernetes c").clusterIdentifier).toBe("c");
  });

  test("of a healthy cluster is declared once, and dials the endpoint", async () => {
    const { inputsOf } = await runProgram(() => {
      const cluster = declare();
      expect(cluster.provider).toBe(cluster.provider);
    });
    expect(secretIn(inputsOf("kubernetes c").kubeconfig)).toContain("server: https://10.0.1.1:6443");
  });
});

describe("a node's commands", () => {
  const commands = { before: "hush before", after: { run: "hush after", local: true } };
  const running = ({ done }) => done.filter(({ inputs }) => inputs.create?.includes("kubemend")).map(({ id }) => id);

  test("surround its steps, and are left out for a node that has none", async () => {
    model.declare("worker1", { ...commands, labels: { rack: "a" } }).declare("worker2", commands);
    const result = await runProgram(() => declare({ ssh: { password: "hush" } }), {
      slow: /Command c-worker1|WorkerNode/,
    });
    const chain = [
      "Command c-worker1-before",
      "RepairPlan c",
      "WorkerNode c-worker1",
      "Command c-worker1-after",
      "ClusterHealth c",
    ];
    expect(result.order.filter((id) => chain.includes(id))).toEqual(chain);
    expect(running(result)).toEqual(["Command c-worker1-before", "Command c-worker1-after"]);
    expect(secretIn(result.inputsOf("Command c-worker1-before").stdin)).toContain("hush before");
    const clear = JSON.stringify(result.done, (_, value) => (pulumi.runtime.isRpcSecret(value) ? "" : value));
    expect(clear).not.toContain("hush");
  });

  test("do not wait for a dead host that leaves", async () => {
    model.powerOff("worker1").declare("worker1", { ...commands, state: "absent" });
    expect(running(await runProgram(declare))).toEqual(["Command c-worker1-after"]);
    expect(complaints).toHaveBeenCalledWith(expect.stringContaining("worker1: its before command is left out"));
  });
});
