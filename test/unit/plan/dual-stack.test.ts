import { expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { KUBELET_FLAGS } from "../support/kubeadm-files.ts";
import { planned } from "../support/plans.ts";

const [OLD, NEW] = ["2001:db8:1::21", "2001:db8:2::21"];
const MOVED = { moved: { "2001:DB8:1:0:0:0:0:21": "2001:0db8:0002::0021" } };
const flags = (addresses) => `KUBELET_KUBEADM_ARGS="--node-ip=${addresses}"\n`;

/** worker1 was at 10.0.1.21 and OLD, and now has these addresses. */
function dualStack(first, second) {
  const cluster = new Cluster().move({ worker1: first });
  cluster.machines.worker1.addresses.push(second);
  cluster.write("master1", { "/etc/hosts": `10.0.1.21 worker1\n${OLD} worker1\n` });
  return cluster.write("worker1", { [KUBELET_FLAGS]: flags(`10.0.1.21,${OLD}`) });
}

test.each([
  ["the first family", "10.0.2.21", OLD, {}],
  ["both families", "10.0.2.21", NEW, MOVED],
  ["the second family", "10.0.1.21", NEW, MOVED],
])("a dual-stack node moves in %s, and keeps both in its --node-ip and its names", (_, first, second, settings) => {
  const cluster = dualStack(first, second);
  const plan = cluster.plan(settings);
  expect(plan).toMatchObject({ refusals: [], holds: [] });
  expect(planned(cluster, plan, "worker1", KUBELET_FLAGS)).toBe(flags(`${first},${second}`));
  expect(planned(cluster, plan, "master1", "/etc/hosts")).toBe(`${first} worker1\n${second} worker1\n`);
});

test("a second address that has changed unannounced is refused, with the line to add", () => {
  expect(dualStack("10.0.2.21", NEW).plan().refusals).toMatchObject([
    { node: "worker1", remedy: `Add \`${OLD}: NEW\` to kubemend:moved.` },
  ]);
});

test("a second address that is announced, but not there yet, holds the run", () => {
  expect(dualStack("10.0.2.21", OLD).plan(MOVED).holds).toMatchObject([
    { node: "worker1", found: expect.stringContaining(NEW) },
  ]);
});
