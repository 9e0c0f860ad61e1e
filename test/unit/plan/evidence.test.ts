import { describe, expect, test } from "vitest";
import { planRollback } from "../../../provider/engine.ts";
import { patchNode } from "../../../provider/operations/api/patch-node.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { updatePeerUrls } from "../../../provider/operations/etcd/update-peer-urls.ts";
import { install } from "../../../provider/operations/host/install.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { permissionsOf } from "../../../provider/plan/approval.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { ETCD_MANIFEST } from "../support/kubeadm-files.ts";
import {
  consentOffered,
  faultsOf,
  is,
  membershipChanges,
  OBJECT_CHANGES,
  planned,
  stepsOf,
  withFaults,
} from "../support/plans.ts";

const said = (plan) => [...faultsOf(plan), ...[...plan.refusals, ...plan.holds].map(describeProblem)].join("\n");
const MASTERS = ["master1", "master2", "master3"];
const SNAPSHOT = { snapshot: { hash: "5eed5eed", bytes: 1000, hosts: [] } };
const RESTORE = { restore: { file: "saved.db" } };

/** The facts, with those of some members or hosts changed. */
function altered(cluster, part, names, change) {
  const all = cluster.observed()[part];
  return { [part]: { ...all, ...Object.fromEntries(names.map((name) => [name, { ...all[name], ...change }])) } };
}
const leaderless = { serving: false, status: undefined, down: "it says that it has no leader", activePeers: [] };

describe("facts that contradict each other are a refusal that quotes both", () => {
  test("ready API servers beside no quorum", () => {
    const cluster = new Cluster();
    const plan = cluster.plan({}, altered(cluster, "members", MASTERS, leaderless));
    expect(plan.stages).toEqual([]);
    expect(said(plan)).toMatch(/API server on master1, .* is ready.*master1: it says that it has no leader/);
  });

  test.each([
    [undefined, "shows none"],
    [{ directory: "/var/lib/etcd", memberId: "01d", clusterId: "c1d" }, "holds the data of member 01d"],
  ])("a member that serves beside the data %j, also under a restore", (etcdData, found) => {
    const cluster = new Cluster({ masters: 1 });
    const plan = cluster.plan(RESTORE, { ...SNAPSHOT, ...altered(cluster, "hosts", ["master1"], { etcdData }) });
    expect(plan.stages).toEqual([]);
    expect(said(plan)).toMatch(new RegExp(`serves as member a1, but /var/lib/etcd.*${found}`));
  });

  test("members that are electing a leader", () => {
    const cluster = new Cluster();
    const electing = altered(cluster, "members", MASTERS, { ...leaderless, activePeers: ["a2"] });
    const plan = cluster.plan({}, { ...electing, apiServers: [], api: undefined });
    expect(plan.stages).toEqual([]);
    expect(said(plan)).toContain("in touch with enough members to elect one");
  });
});

test.each([
  [[...MASTERS, "worker1", "lb"], "No host answers"],
  [MASTERS, "No master or etcd host answers"],
])("with %j silent, only that is said", (off, found) => {
  const plan = new Cluster()
    .adopt()
    .powerOff(...off)
    .plan();
  expect(withFaults(plan)).toMatchObject({
    faults: [],
    holds: [],
    refusals: [{ found: expect.stringContaining(found) }],
  });
  expect(said(plan)).not.toMatch(/quorum|absent|API/);
});

test("members that cannot be asked are not said to have no quorum", () => {
  expect(said(new Cluster().adopt().powerOff("master2", "master3").plan())).not.toContain("etcd has no quorum");
});

test("while there is a quorum, members that run without a leader restart only after a repair, one after the other", () => {
  const cluster = new Cluster({ masters: 5 });
  const restartsIn = ({ stages }) =>
    stages
      .map((stage) => stage.filter(({ restart }) => restart?.some(({ name }) => name === "etcd")))
      .filter(({ length }) => length > 0);
  const plan = () => cluster.plan({}, altered(cluster, "members", ["master4", "master5"], leaderless));
  expect(restartsIn(plan()), "without a cause").toEqual([]);
  cluster.machines.master1.traits = { forwarding: false };
  expect(restartsIn(plan())).toMatchObject([
    [{ node: "master4", ifStillDown: ["etcd"] }],
    [{ node: "master5", ifStillDown: ["etcd"] }],
  ]);
});

describe("a member without its manifest", () => {
  test.each([[["master2"]], [["master2", "master3"]]])("gets a sibling's, and keeps its data: %j", (names) => {
    const cluster = new Cluster();
    for (const name of names) cluster.write(name, { [ETCD_MANIFEST]: undefined });
    const plan = cluster.plan();
    expect(said(plan)).toContain("master2 has its etcd data, but no manifest");
    expect(membershipChanges(plan)).toEqual([]);
    expect(stepsOf(plan, install).map(({ node }) => node)).toEqual(names);
    expect(planned(cluster, plan, "master2", ETCD_MANIFEST, "master1")).toMatch(/--name=master2\n/);
    expect(stepsOf(plan, updatePeerUrls)[0].peerUrls.master2).toBe("https://10.0.1.2:2380");
  });

  test("gets certificates for the address that it has moved to, and the plan names each file", () => {
    const cluster = new Cluster().adopt().write("master2", { [ETCD_MANIFEST]: undefined });
    const [{ copy, details }] = stepsOf(cluster.move({ master2: "10.0.1.22" }).plan(), install);
    for (const name of ["peer", "server"]) {
      const { changes } = copy.files.find(({ path }) => path === `/etc/kubernetes/pki/etcd/${name}.crt`);
      expect(changes).toMatchObject([{ kind: "sign", names: expect.arrayContaining(["10.0.1.22"]) }]);
    }
    expect(details).toEqual(expect.arrayContaining(copy.files.map(({ path }) => `with ${path}`)));
  });

  test("is refused where no sibling has one", () => {
    const plan = new Cluster({ masters: 1 }).write("master1", { [ETCD_MANIFEST]: undefined }).plan();
    expect(said(plan)).toContain("Put the file back");
  });
});

test("a damaged database is a finding, and its member rejoins instead of being restarted on it", () => {
  const cluster = new Cluster();
  const damaged = { serving: false, down: "it has no process", members: undefined, damaged: "db is cut short" };
  const plan = cluster.plan({}, altered(cluster, "members", ["master3"], damaged));
  expect(faultsOf(plan)).toContain("master3 has damaged etcd data: db is cut short.");
  expect(membershipChanges(plan)).toEqual(["archive-data master3", "remove-member master3", "join-member master3"]);
});

test("a restore over data that cannot be identified takes consent and a copy", () => {
  const cluster = new Cluster({ masters: 1 });
  cluster.machines.master1.data = undefined;
  const observed = { ...SNAPSHOT, ...altered(cluster, "hosts", ["master1"], { dataFault: "its log cannot be read" }) };
  const acceptDataLoss = consentOffered(cluster.plan(RESTORE, observed));
  expect(acceptDataLoss).toBe("restore-unidentified-5eed5eed");
  expect(stepsOf(cluster.plan({ ...RESTORE, acceptDataLoss }, observed), backUp)).toMatchObject([{ by: "copy" }]);
});

test("a restore line that stays does nothing once its file holds a newer snapshot", () => {
  const cluster = new Cluster().adopt();
  const ledger = JSON.parse(cluster.read("master1", "/var/lib/kubemend/ledger.json"));
  cluster.perform({
    operation: saveLedger,
    ledger: { ...ledger, restores: [{ source: "saved.db", hash: "01d", finished: true }] },
  });
  const plan = cluster.wipe("master2").plan(RESTORE, SNAPSHOT);
  expect(membershipChanges(plan)).toEqual(["remove-member master2", "join-member master2"]);
  expect(plan.warnings.map(describeProblem).join()).toContain("holds another snapshot now, which is left alone");
});

test("a flag that forces a new cluster is taken out before anyone joins", () => {
  const cluster = new Cluster({ masters: 1 }).add("master2", "10.0.1.2").add("master3", "10.0.1.3");
  const forced = cluster.read("master1", ETCD_MANIFEST).replace(/( +- )--name/, "$1--force-new-cluster\n$&");
  const steps = cluster
    .write("master1", { [ETCD_MANIFEST]: forced })
    .plan()
    .stages.flat();
  const edit = steps.findIndex(
    ({ node, edits }) => node === "master1" && edits?.some(({ path }) => path === ETCD_MANIFEST),
  );
  expect(edit).toBeGreaterThan(0);
  expect(edit).toBeLessThan(steps.findIndex((one) => is(one, joinMember)));
});

test.each([[[]], [["master2"]]])(
  "with %j wiped in a move, workers are repaired before any object is written",
  (wiped) => {
    const cluster = new Cluster().move({
      master1: "10.0.2.1",
      master2: "10.0.2.2",
      master3: "10.0.2.3",
      worker1: "10.0.2.21",
    });
    for (const name of wiped) cluster.wipe(name);
    const steps = cluster.plan().stages.flat();
    const worker = steps.findIndex(
      ({ node, restart }) => node === "worker1" && restart?.some(({ name }) => name === "kubelet"),
    );
    expect(worker).toBeGreaterThan(0);
    expect(worker).toBeLessThan(steps.findIndex((one) => is(one, ...OBJECT_CHANGES, patchNode)));
  },
);

test("a rollback is refused while a member cannot be asked", () => {
  const cluster = new Cluster();
  const observed = {
    ...cluster.observed(),
    ...altered(cluster, "members", MASTERS, { serving: false, unknown: "it was too slow" }),
  };
  const { stages, refusals } = planRollback(parseDeclaration({ nodes: cluster.nodes }).spec, observed, []);
  expect(stages).toEqual([]);
  expect(refusals.map(({ node }) => node)).toEqual(MASTERS);
});

test("the same move, planned a minute later, needs the same permissions", () => {
  const cluster = new Cluster().move({ master1: "10.0.2.1", master2: "10.0.2.2", master3: "10.0.2.3" });
  const needs = () => permissionsOf(cluster.plan({ rewrite: ["configmap/default/app"], restartPods: true }));
  const first = needs();
  cluster.now += 60_000;
  expect(first.map(({ text }) => text).join()).toMatch(/stored configuration.*API follow.*objects named/);
  expect(needs()).toEqual(first);
});

test("a reinstalled worker is blank also while the API is down, and a new one has yet to join", () => {
  const withoutApi = (cluster) => cluster.plan({}, { api: undefined, apiServers: [] });
  const reasonsOf = (plan) => plan.findings.filter(({ node }) => node === "worker1").map(({ reason }) => reason);
  expect(reasonsOf(withoutApi(new Cluster().adopt().wipe("worker1")))).toContain("HostBlank");
  expect(reasonsOf(withoutApi(new Cluster().wipe("worker1")))).toContain("NodeNotJoined");
});
