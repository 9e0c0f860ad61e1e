import { expect, test } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { isVouchedFor, pretenders } from "../../../provider/survey/workers.ts";
import { Cluster } from "../support/cluster.ts";
import { KUBELET_FLAGS } from "../support/kubeadm-files.ts";
import { planned, stepsOf } from "../support/plans.ts";

const STORAGE = "10.0.1.50";

function withStorage() {
  const cluster = new Cluster();
  return cluster.write("master1", { "/etc/hosts": `${cluster.read("master1", "/etc/hosts")}${STORAGE} nfs\n` });
}

const LIES = {
  "its --node-ip": (cluster) =>
    cluster.write("worker1", { [KUBELET_FLAGS]: `KUBELET_KUBEADM_ARGS="--node-ip=${STORAGE}"\n` }),
  "its hosts file": (cluster) => cluster.write("worker1", { "/etc/hosts": `${STORAGE} worker1\n` }),
  "its hostname": (cluster) => (cluster.machines.worker1.traits = { hostname: "nfs" }),
  "its Node": (cluster) => (cluster.registered.at(-1).address = STORAGE),
};

test.each(Object.entries(LIES))("a worker that claims another machine's address by %s moves nothing", (_, lie) => {
  const cluster = withStorage();
  lie(cluster);
  const plan = cluster.plan();
  expect(plan.warnings.map(describeProblem).join()).toContain(`set previousAddress: ${STORAGE}`);
  expect(stepsOf(plan, "edit").filter(({ node }) => node !== "worker1")).toEqual([]);
  expect(stepsOf(plan, "record").flatMap(({ ledger }) => ledger.moves)).toEqual([]);
  expect(planned(cluster, plan, "worker1", KUBELET_FLAGS)).not.toContain(STORAGE);

  const confirmed = cluster.declare("worker1", { previousAddress: STORAGE }).plan();
  expect(planned(cluster, confirmed, "master1", "/etc/hosts")).toContain("10.0.1.21 nfs");
});

test("a worker with etcd's data is believed only if the masters know it as one of them", () => {
  const cluster = new Cluster().declare("master3", { roles: ["worker"] });
  cluster.machines.worker1.data = cluster.machines.master2.data;
  const facts = cluster.facts();
  const claimants = pretenders(parseDeclaration({ nodes: cluster.nodes }).spec, facts.hosts, undefined);
  expect(claimants.map((node) => [node.name, isVouchedFor(node, facts)])).toEqual([
    ["master3", true],
    ["worker1", false],
  ]);
});
