import * as fc from "fast-check";
import { expect, test } from "vitest";
import { faultsAmong } from "../../../provider/diagnose/finding.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { restoreDataDir } from "../../../provider/operations/etcd/restore-data-dir.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { peerUrl } from "../support/cluster.ts";
import { EtcdModel } from "../support/etcd-model.ts";
import { clusterAfter, incidents } from "../support/incidents.ts";
import { consentOffered, faultsOf, MEMBER_CHANGES, operationsOf, stepsOf } from "../support/plans.ts";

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
  const operations = operationsOf(plan);
  const firstRisk = operations.findIndex((one) => [...MEMBER_CHANGES, updatePeerUrls].includes(one));
  if (firstRisk >= 0) expect(operations.slice(0, firstRisk)).toContain(backUp);
}

function expectEveryChangeCitesAFinding({ stages, findings }) {
  const reasons = findings.map(({ reason }) => reason);
  for (const one of stages.flat().filter((step) => step.operation.permissions(step).length > 0)) {
    expect(one.reasons, one.title).not.toEqual([]);
    expect(reasons, one.title).toEqual(expect.arrayContaining(one.reasons));
  }
}

/** Health is judged by the model, which shares nothing with the causes. */
function expectUnhealthyHasAFault(cluster, plan) {
  const etcd = new EtcdModel(cluster);
  const staying = etcd.voters.filter(({ node }) => cluster.nodes[node].state !== "absent");
  if (etcd.hasQuorum() && staying.every((voter) => etcd.working().includes(voter))) return;
  // Where a read failed or no host answers, nothing is diagnosed, and the refusal says so.
  if (plan.findings.length === 0)
    expect(plan.refusals.map(describeProblem).join()).toMatch(/answers|does not answer|not known|cannot be true/);
  else expect(faultsOf(plan)).not.toEqual([]);
  for (const { evidence, reason } of faultsAmong(plan.findings)) expect(evidence, reason).not.toEqual([]);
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
  const operations = operationsOf(plan);
  expect(JSON.stringify(plan)).not.toMatch(/-----BEGIN|LS0tLS1CRUdJT/);
  if (operations.length === 0) return;
  expect([saveLedger, verify]).toContain(operations.find((one) => one !== backUp));
  expect(operations.at(-1)).toBe(verify);
}

function expectLastResort(cluster, plan) {
  const staying = Object.values(cluster.machines).filter(
    ({ name, data }) => data && cluster.nodes[name].state !== "absent",
  );
  const [{ node }] = stepsOf(plan, restoreDataDir);
  expect(new EtcdModel(cluster).hasQuorum()).toBe(false);
  expect(staying.length * 2).toBeLessThanOrEqual(cluster.members.length);
  expect(cluster.machines[node].data.index).toBe(Math.max(...staying.map(({ data }) => data.index)));
}

test("any incident is refused, or repaired without costing a quorum and up to the declared cluster", async () => {
  const outcomes = { repaired: 0, rebuilt: 0, stopped: 0 };
  const check = (incident) => {
    const cluster = clusterAfter(incident);
    const unasked = cluster.plan();
    expect(stepsOf(unasked, restoreDataDir)).toEqual([]);
    const acceptDataLoss = consentOffered(unasked);
    const plan = acceptDataLoss ? cluster.plan({ acceptDataLoss }) : unasked;
    expectUnhealthyHasAFault(cluster, plan);
    expectEveryChangeCitesAFinding(plan);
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
