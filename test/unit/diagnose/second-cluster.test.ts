import { expect, test } from "vitest";
import { withDamage } from "../../../provider/analyze/etcd/damage.ts";
import { summarise } from "../../../provider/cli/status/summary.ts";
import { makePlan } from "../../../provider/engine.ts";
import { withHashes } from "../../../provider/observe/hashes.ts";
import { beyond } from "../../../provider/operations/permission.ts";
import { grantOf, permissionsOf, ruleOfRestarts } from "../../../provider/plan/approval.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster, edit } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST } from "../support/kubeadm-files.ts";
import { membershipChanges } from "../support/plans.ts";

/** master1 has founded a cluster of its own. */
function split() {
  const cluster = new Cluster().adopt();
  cluster.machines.master1.data = { id: "a1", clusterId: "new", members: cluster.members.slice(0, 1), index: 20 };
  return cluster;
}

/** The API is read on `server`, and has only the Node master1. */
function statusOf(cluster, server) {
  const seen = cluster.observed();
  const observed = { ...seen, apiServers: [server], api: { ...seen.api, server, nodes: seen.api.nodes.slice(0, 1) } };
  const { spec } = parseDeclaration({ nodes: cluster.nodes });
  const plan = makePlan(spec, observed);
  const missed = plan.findings.filter(({ evidence }) => evidence.some(({ saw }) => saw === "it has no such Node"));
  const worker = summarise({ spec, observed, plan }).nodes.find(({ name }) => name === "worker1");
  return { plan, missed: [...new Set(missed.map(({ node }) => node))], worker: worker.node };
}

test.each([
  ["has a quorum", (cluster) => cluster],
  ["has none", (cluster) => cluster.write("master3", { [ETCD_MANIFEST]: undefined })],
])("no Node is missed by the API of a second etcd cluster, where the real one %s", (_, happen) => {
  const { plan, missed, worker } = statusOf(happen(split()), "master1");
  expect(missed).toEqual([]);
  expect(worker).toBe("unknown");
  expect(membershipChanges(plan)).toContain("join-member master1");
});

test.each(["10.0.1.1", "master1"])("nor by another master's API server that lists that member as %s", (name) => {
  const cluster = edit(split(), "master2", API_MANIFEST, "--etcd-servers=", `$&https://${name}:2379,`);
  expect(statusOf(cluster, "master2").missed).toEqual([]);
});

test("the API of the real cluster is still believed", () => {
  const { missed, worker } = statusOf(split(), "master2");
  expect(missed).toEqual(["master2", "master3", "worker1"]);
  expect(worker).toBe("none");
});

test.each(["master1", "worker1"])("the preview allows for %s's kubelet reporting to the second cluster", (node) => {
  const cluster = split();
  const seen = cluster.observed();
  const real = { ...seen, api: { ...seen.api, server: "master2" } };
  const printed = cluster.plan({}, real);
  expect(ruleOfRestarts(printed, real)).toMatch(/^The API may not be hearing from/);
  const nodes = real.api.nodes.map((one) => ({ ...one, ready: one.name !== node }));
  const needed = permissionsOf(cluster.plan({}, { api: { ...real.api, nodes } }));
  expect(needed.map(({ text }) => text)).toContain(`restart kubelet on ${node}`);
  expect(beyond(grantOf(printed, parseDeclaration({ nodes: cluster.nodes }).spec, real), needed)).toEqual([]);
});

/** The plan, where the members on `odd` have a hash of their own each. */
async function planWithHashes(cluster, ...odd) {
  const pool = { withEtcd: (name, ask) => ask({ hash: async () => ({ hash: odd.indexOf(name), compacted: 0 }) }) };
  const { members } = cluster.observed();
  for (const member of Object.values(members)) delete member.hash;
  const plan = cluster.plan({}, { members: withDamage(await withHashes(pool, members), {}) });
  const reasons = plan.findings.map(({ reason }) => reason);
  return { plan, reasons: reasons.filter((reason) => /SplitBrain|MemberDataDamaged|MembersDiffer/.test(reason)) };
}

/** As `split`, with the ids that master1 had: etcd derives them from its flags. */
function startedOver() {
  const cluster = new Cluster().adopt();
  Object.assign(cluster.machines.master1.data, { members: cluster.members.slice(0, 1), index: 20 });
  return cluster;
}

test.each([
  ["a second cluster", split, ["SplitBrain"]],
  ["a second cluster with the first one's id", startedOver, ["SplitBrain"]],
  ["a member", () => new Cluster().adopt(), ["MemberDataDamaged"]],
])("another hash on %s", async (_, make, expected) => {
  const { plan, reasons } = await planWithHashes(make(), "master1");
  expect(reasons).toEqual(expected);
  expect(membershipChanges(plan)).toContain("join-member master1");
});

test.each([split, startedOver])("members that differ are noticed beside a second cluster (%#)", async (make) => {
  expect((await planWithHashes(make(), "master1", "master2")).reasons).toContain("MembersDiffer");
});

test.each([split, startedOver])("a second cluster is not taken for a member that serves (%#)", async (make) => {
  const { plan } = await planWithHashes(make(), "master1");
  expect(plan.unchecked.map(({ found }) => found).join()).not.toContain("same data");
  const { evidence } = plan.findings.find(({ reason }) => reason === "MemberUnhealthy");
  expect(evidence.map(({ saw }) => saw)).toEqual([
    "it serves a second cluster",
    ...Array(2).fill("it answers a linearizable read"),
  ]);
});

test("members without hashes are called unchecked beside a second cluster too", () => {
  const cluster = split();
  const { members } = cluster.observed();
  for (const member of Object.values(members)) delete member.hash;
  expect(
    cluster
      .plan({}, { members })
      .unchecked.map(({ found }) => found)
      .join(),
  ).toContain("same data");
});

test("damaged files are named on a host that has started over", () => {
  const cluster = startedOver();
  const { members } = cluster.observed();
  const master1 = { ...members.master1, serving: false, status: undefined, damaged: "its log has a wrong checksum" };
  const plan = cluster.plan({}, { members: { ...members, master1 } });
  expect(plan.findings).toContainEqual(expect.objectContaining({ reason: "MemberDataDamaged", node: "master1" }));
  expect(membershipChanges(plan)).toContain("join-member master1");
});
