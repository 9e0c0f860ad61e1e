import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { makePlan } from "../../../provider/engine.ts";
import { observe } from "../../../provider/observe/observe.ts";
import { deleteNode } from "../../../provider/operations/api/delete-node.ts";
import { drainApiServer } from "../../../provider/operations/api/drain-api-server.ts";
import { drain } from "../../../provider/operations/api/drain.ts";
import { archiveData } from "../../../provider/operations/etcd/archive-data.ts";
import { removeMember } from "../../../provider/operations/etcd/remove-member.ts";
import { restoreDataDir } from "../../../provider/operations/etcd/restore-data-dir.ts";
import { swapDataDir } from "../../../provider/operations/etcd/swap-data-dir.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { clusterAfter, incidents } from "../support/incidents.ts";
import { consentOffered, membershipChanges, withFaults } from "../support/plans.ts";
import { READS, StandInPool } from "../support/stand-in-pool.ts";

// The reading code is the real one. What would run a script or wait goes to the stand-in.
vi.mock("node:timers/promises", () => ({ setTimeout: () => new Promise((resolve) => setImmediate(resolve)) }));
vi.mock("../../../provider/observe/sockets.ts", async (real) => ({
  ...(await real()),
  socketsOf: (pool, name) => pool.sockets(name),
}));
vi.mock("../../../provider/observe/stored-state.ts", () => ({
  storedState: ({ pool, name }) => pool.stored(name),
  databaseOf: () => "",
  checkDatabase: ({ pool, name }) => pool.answer(name, "stored", () => undefined),
}));
vi.mock("../../../provider/observe/api.ts", async (real) => ({
  ...(await real()),
  observeApi: (api) => api.observed(),
}));
vi.mock("../../../provider/observe/software.ts", async (real) => ({
  ...(await real()),
  observeSoftware: async () => undefined,
}));
vi.mock("../../../provider/observe/etcd-tools.ts", () => ({ observeEtcdTools: async () => [] }));
vi.mock("../../../provider/observe/network.ts", async (real) => ({
  ...(await real()),
  observeNetwork: async () => ({ foundAt: {}, contested: [], hosts: {} }),
}));
vi.mock("../../../provider/observe/login-problem.ts", () => ({
  explainLogin: async (node) => ({ silent: true, problem: { node, found: "it does not answer." } }),
}));

const RUNS = Number(process.env.KUBEMEND_PROPERTY_RUNS ?? 60);
const ERRORS = ["Deadline exceeded", "socket hang up", "certificate is not yet valid", "etcdserver: permission denied"];

async function planWith(cluster, failure?, settings = {}) {
  const { spec } = parseDeclaration({ nodes: cluster.nodes, ...settings });
  return makePlan(spec, await observe(new StandInPool(spec, cluster.observed(), failure)));
}

const DISRUPTIVE = [archiveData, removeMember, restoreDataDir, swapDataDir, drain, deleteNode, drainApiServer];

function disruptionsOf({ stages }) {
  return stages
    .flat()
    .flatMap(({ operation, node, id, restart = [], disable = [], edits = [] }) => [
      ...(DISRUPTIVE.includes(operation) ? [`${operation.name} ${node ?? id}`] : []),
      ...[...restart.map(({ name }) => name), ...disable].map((name) => `stop ${name} on ${node}`),
      ...edits.filter(({ changes }) => changes[0]?.kind === "set-aside").map(({ path }) => `remove ${path} on ${node}`),
    ]);
}

// A failure is for one host or, as on a bad link, for all. One that passes fails only the first attempt.
const failures = fc.array(
  fc.record({
    host: fc.option(
      fc.integer({ min: 1, max: 4 }).map((n) => `master${n}`),
      { freq: 4 },
    ),
    read: fc.constantFrom(...READS),
    error: fc.constantFrom(...ERRORS),
    passes: fc.boolean(),
  }),
  { minLength: 1, maxLength: 6 },
);

function failing(list) {
  const seen = new Set();
  return (name, read) => {
    const failure = list.find((one) => one.read === read && (one.host ?? name) === name);
    const hasPassed = failure?.passes && seen.has(`${name} ${read}`);
    seen.add(`${name} ${read}`);
    return hasPassed ? undefined : failure?.error;
  };
}

test("whichever reads fail, the plan holds no disruptive step that it lacks when all succeed", async () => {
  const outcomes = { planned: 0, refusedForDoubt: 0 };
  const check = async (incident, subsets) => {
    const cluster = clusterAfter(incident);
    const acceptDataLoss = consentOffered(await planWith(cluster));
    const settings = acceptDataLoss ? { acceptDataLoss } : {};
    const allowed = disruptionsOf(await planWith(cluster, undefined, settings));
    for (const subset of subsets) {
      const plan = await planWith(cluster, failing(subset), settings);
      expect(disruptionsOf(plan).filter((one) => !allowed.includes(one))).toEqual([]);
      if (disruptionsOf(plan).length > 0) outcomes.planned++;
      if (plan.refusals.some(({ found }) => found.includes("is not known"))) outcomes.refusedForDoubt++;
    }
  };
  const subsets = fc.array(failures, { minLength: 3, maxLength: 3 });
  await fc.assert(fc.asyncProperty(incidents, subsets, check), { seed: 20240607, numRuns: RUNS, endOnFailure: true });
  expect(outcomes.planned).toBeGreaterThan(RUNS * 0.2);
  expect(outcomes.refusedForDoubt).toBeGreaterThan(RUNS * 0.2);
}, 1_200_000);

test("with no failure, observing the stand-in gives the plan that the cluster's own facts give", async () => {
  const cluster = new Cluster().wipe("master2");
  expect(membershipChanges(await planWith(cluster))).toEqual(["remove-member master2", "join-member master2"]);
});

test.each(["status", "quorum", "members", "alarms", "readyz", "nodes", "objects"])(
  "a healthy cluster whose %s read times out is refused for that, and is healthy if a later try gets through",
  async (read) => {
    const cluster = new Cluster().adopt();
    const failure = { read, error: "Deadline exceeded" };
    const plan = await planWith(cluster, failing([failure]));
    expect(withFaults(plan)).toMatchObject({ faults: [], stages: [] });
    expect(describeProblem(plan.refusals[0])).toMatch(/^master1: whether .* works is not known: it was too slow/);
    const later = await planWith(cluster, failing([{ ...failure, passes: true }]));
    expect(withFaults(later)).toMatchObject({ faults: [], stages: [], refusals: [] });
  },
  120_000,
);

test("metrics that cannot be read decide nothing", async () => {
  const plan = await planWith(new Cluster().adopt(), failing([{ read: "metrics", error: "socket hang up" }]));
  expect(withFaults(plan)).toMatchObject({ faults: [], stages: [], refusals: [] });
}, 120_000);
