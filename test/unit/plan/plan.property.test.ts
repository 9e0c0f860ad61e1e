import * as fc from "fast-check";
import { expect, test } from "vitest";
import { peerUrl } from "../support/cluster.ts";
import { EtcdModel } from "../support/etcd-model.ts";
import { clusterAfter, incidents } from "../support/incidents.ts";
import { consentOffered, stepsOf } from "../support/plans.ts";

const RUNS = Number(process.env.KUBEMEND_PROPERTY_RUNS ?? 150);

function expectDeclaredCluster(cluster, plan) {
  const etcd = new EtcdModel(cluster);
  for (const stage of plan.stages) etcd.replay(stage);
  const declared = Object.entries(cluster.nodes).filter(([, { roles, state }]) => roles.length && state !== "absent");
  const isPending = (name) => plan.warnings.some(({ node, found }) => node === name && found.includes("pending"));
  expect(etcd.hasQuorum()).toBe(true);
  expect(etcd.voters.map(({ node }) => node).sort()).toEqual(declared.map(([name]) => name).sort());
  for (const [node, { address }] of declared.filter(([name]) => !isPending(name)))
    expect(etcd.working()).toContainEqual(expect.objectContaining({ node, url: peerUrl(address) }));
}

function expectBackupFirst(plan) {
  const kinds = plan.stages.flat().map(({ kind }) => kind);
  const firstRisk = kinds.findIndex((kind) => /-member$|-data$|^reunite$/.test(kind));
  if (firstRisk >= 0) expect(kinds.slice(0, firstRisk)).toContain("back-up");
}

/** Two scripts that change one host at once would each take the other's writes for a stranger's. */
function expectOneChangePerHost({ stages }) {
  for (const stage of stages) {
    const hosts = stage.filter((step) => step.edits ?? step.copy).map(({ node }) => node);
    expect(hosts).toEqual([...new Set(hosts)]);
  }
}

/** A plan is printed and journalled, and a resumed run relies on the ledger. */
function expectRecordedAndProven(plan) {
  const kinds = plan.stages.flat().map(({ kind }) => kind);
  expect(JSON.stringify(plan)).not.toMatch(/-----BEGIN|LS0tLS1CRUdJT/);
  if (kinds.length === 0) return;
  expect(kinds.find((kind) => kind !== "back-up")).toMatch(/^(record|prove)$/);
  expect(kinds.at(-1)).toBe("prove");
}

function expectLastResort(cluster, plan) {
  const staying = Object.values(cluster.machines).filter(
    ({ name, data }) => data && cluster.nodes[name].state !== "absent",
  );
  const [{ node }] = stepsOf(plan, "prepare-data");
  expect(new EtcdModel(cluster).hasQuorum()).toBe(false);
  expect(staying.length * 2).toBeLessThanOrEqual(cluster.members.length);
  expect(cluster.machines[node].data.index).toBe(Math.max(...staying.map(({ data }) => data.index)));
}

test("any incident is refused, or repaired without costing a quorum and up to the declared cluster", async () => {
  const outcomes = { repaired: 0, rebuilt: 0, stopped: 0 };
  const check = (incident) => {
    const cluster = clusterAfter(incident);
    const unasked = cluster.plan();
    expect(stepsOf(unasked, "prepare-data")).toEqual([]);
    const acceptDataLoss = consentOffered(unasked);
    const plan = acceptDataLoss ? cluster.plan({ acceptDataLoss }) : unasked;
    if (plan.refusals.length + plan.holds.length > 0) {
      expect(plan.stages).toEqual([]);
      outcomes.stopped++;
      return;
    }
    expectDeclaredCluster(cluster, plan);
    expectBackupFirst(plan);
    expectOneChangePerHost(plan);
    expectRecordedAndProven(plan);
    if (acceptDataLoss) expectLastResort(cluster, plan);
    outcomes[acceptDataLoss ? "rebuilt" : "repaired"]++;
  };

  await fc.assert(fc.property(incidents, check), { seed: 20240607, numRuns: RUNS });
  expect(outcomes.repaired).toBeGreaterThan(RUNS * 0.35);
  expect(outcomes.rebuilt).toBeGreaterThan(RUNS * 0.04);
}, 600_000);
