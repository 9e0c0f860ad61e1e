import { describe, expect, test } from "vitest";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { Cluster, HAPROXY } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, PKI } from "../support/kubeadm-files.ts";
import { changesTo, is, membershipChanges, planned, stepsOf } from "../support/plans.ts";

const SWAP = { master1: "10.0.1.2", master2: "10.0.1.1" };
const KUBELET_CONF = `${K}/kubelet.conf`;

test("a lone master without an endpoint moves with the API down, and its worker follows", () => {
  const cluster = new Cluster({ masters: 1, balancer: false }).move({ master1: "10.0.2.1" });
  const plan = cluster.plan();
  expect(plan).toMatchObject({ movedFrom: { master1: "10.0.1.1" }, endpoint: "10.0.2.1:6443", replaced: [] });
  expect(planned(cluster, plan, "worker1", KUBELET_CONF)).toContain("server: https://10.0.2.1:6443");
  expect(changesTo(plan, "master1", `${PKI}/apiserver.crt`)).toEqual([
    { kind: "sign", authority: expect.any(String), names: ["master1", "kubernetes", "10.96.0.1", "10.0.2.1"] },
  ]);
});

test("when every address changes, members keep their data and no file keeps an old address", () => {
  const cluster = new Cluster().declare("lb", { previousAddress: "10.0.1.100" });
  for (const [name, { address }] of Object.entries(cluster.nodes))
    cluster.move({ [name]: address.replace("10.0.1.", "10.0.2.") });
  const plan = cluster.plan();
  expect(membershipChanges(plan)).toEqual([]);
  expect(plan.endpoint).toBe("10.0.2.100:6443");
  for (const { name, files } of Object.values(cluster.machines))
    for (const path of Object.keys(files))
      expect(planned(cluster, plan, name, path), `${name} ${path}`).not.toContain("10.0.1.");
});

test("masters that move to a second interface restart one at a time, the leader last", () => {
  const addresses = { master1: "10.0.2.1", master2: "10.0.2.2", master3: "10.0.2.3" };
  const { stages } = new Cluster().move(addresses, { keepOld: true }).plan();
  const restarts = stages.map((stage) => stage.filter(({ guardQuorum }) => guardQuorum).map(({ node }) => node));
  expect(restarts.filter((nodes) => nodes.length > 0)).toEqual([["master2"], ["master3"], ["master1"]]);
});

test("a move that was half done by hand is finished", () => {
  const cluster = new Cluster().move({ master3: "10.0.2.3" });
  cluster.write("master3", {
    [API_MANIFEST]: cluster.read("master3", API_MANIFEST).replaceAll("10.0.1.3", "10.0.2.3"),
  });
  const plan = cluster.plan();
  expect(changesTo(plan, "master3", API_MANIFEST)).toEqual([]);
  expect(planned(cluster, plan, "master3", ETCD_MANIFEST)).not.toContain("10.0.1.3");
});

describe("a swap that was interrupted", () => {
  function interruptedAfter(...visited) {
    const cluster = new Cluster().move(SWAP);
    const first = cluster.plan();
    const expected = (node, path) => planned(new Cluster(), first, node, path);
    cluster.perform(stepsOf(first, saveLedger)[0]);
    for (const step of stepsOf(first, updateHost)) if (visited.includes(step.node)) cluster.perform(step);
    return { cluster, expected };
  }

  test.each([[[]], [["master1"]], [["lb", "master2"]], [["lb", "master1", "master2", "master3", "worker1"]]])(
    "after visiting %j ends with the same files as one that ran through",
    (visited) => {
      const { cluster, expected } = interruptedAfter(...visited);
      const plan = cluster.plan();
      expect(plan.refusals).toEqual([]);
      expect(stepsOf(plan, saveLedger)[0].ledger.moves).toHaveLength(1);
      for (const { name, files } of Object.values(new Cluster().machines))
        for (const path of Object.keys(files))
          expect(planned(cluster, plan, name, path), `${name} ${path}`).toBe(expected(name, path));
    },
  );

  test("between noting a write and making it still changes the file", () => {
    const { cluster, expected } = interruptedAfter("lb");
    cluster.write("lb", { [HAPROXY]: new Cluster().read("lb", HAPROXY) });
    expect(planned(cluster, cluster.plan(), "lb", HAPROXY)).toBe(expected("lb", HAPROXY));
  });

  test("is refused if someone has edited a swapped file since", () => {
    const { cluster } = interruptedAfter("lb");
    cluster.write("lb", { [HAPROXY]: `# checked\n${cluster.read("lb", HAPROXY)}` });
    expect(cluster.plan().refusals).toMatchObject([{ node: "lb", found: expect.stringContaining("by someone else") }]);
  });
});

test("a worker that is off does not block a move, and alone catches up later", () => {
  const cluster = new Cluster().adopt().powerOff("worker1").move({ lb: "10.0.2.100" });
  const first = cluster.plan();
  expect(first.warnings).toMatchObject([{ node: "worker1", found: expect.stringContaining("pending") }]);
  for (const step of first.stages.flat()) if (is(step, saveLedger, updateHost)) cluster.perform(step);
  cluster.endpoint = first.endpoint;
  cluster.machines.worker1.on = true;

  const second = cluster.plan();
  expect(stepsOf(second, updateHost)).toMatchObject([{ node: "worker1", restart: [{ name: "kubelet" }] }]);
  expect(planned(cluster, second, "worker1", KUBELET_CONF)).toContain("server: https://10.0.2.100:6443");
  expect(stepsOf(second, saveLedger).at(-1).ledger.moves).toMatchObject([{ finished: true, waiting: [] }]);
});
