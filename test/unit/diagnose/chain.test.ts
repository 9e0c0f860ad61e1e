import { describe, expect, test } from "vitest";
import { withDamage } from "../../../provider/analyze/etcd/damage.ts";
import { errorIn } from "../../../provider/formats/log-errors.ts";
import { halt } from "../../../provider/operations/halt.ts";
import { restoreFiles } from "../../../provider/operations/files/restore-files.ts";
import { restoreHost } from "../../../provider/operations/host/restore-host.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { describeFindings } from "../../../provider/plan/print.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster, edit } from "../support/cluster.ts";
import { API_MANIFEST, K, KUBELET_FLAGS } from "../support/kubeadm-files.ts";
import { faultsOf, membershipChanges, operationsOf, stepsOf } from "../support/plans.ts";

const SCHEDULER = `${K}/manifests/kube-scheduler.yaml`;
const ALL_SERVE = { apiServers: ["master1", "master2", "master3"] };
const failed = (error) => `E1231 12:00:00.000000       1 run.go:72] "command failed" err="${error}"`;
const said = (problems) => problems.map(describeProblem).join("\n");
const reasonsOf = ({ findings }) =>
  findings.filter(({ kind = "fault" }) => kind === "fault").map(({ reason }) => reason);

/** By `node component`, the line with which it has ended. */
function planWith(cluster, lines, settings = {}, more = {}) {
  const observed = cluster.observed();
  const [hosts, chains] = [{ ...observed.hosts }, {}];
  for (const [part, line] of Object.entries(lines)) {
    const [node, name] = part.split(" ");
    const startedAt = Object.fromEntries(Object.entries(hosts[node].startedAt).filter(([one]) => one !== name));
    hosts[node] = { ...hosts[node], startedAt };
    chains[node] = { disks: [], dials: [], traces: { ...chains[node]?.traces, [name]: { errors: [line] } } };
  }
  const apiServers = observed.apiServers.filter((node) => !(`${node} kube-apiserver` in lines));
  return cluster.plan(settings, { hosts, chains, apiServers, ...more });
}

describe("a fault of no known cause", () => {
  const lines = { "master2 kube-scheduler": failed("something new went wrong") };

  test("is quoted, and gets no restart", () => {
    const plan = planWith(new Cluster().adopt(), lines);
    expect(plan.stages).toEqual([]);
    expect(said(plan.refusals)).toMatch(/^master2: kube-scheduler does not start.*: something new went wrong\./);
    expect(describeFindings(plan)).toContain("\n  - so: master2: kube-scheduler is not running.");
  });

  test("is not looked for in a controller whose API server is down", () => {
    const plan = planWith(new Cluster().adopt(), lines, {}, { apiServers: ["master1", "master3"] });
    expect(reasonsOf(plan)).not.toContain("UnknownFault");
  });

  test("in a controller does not keep its host's member from joining again", () => {
    const cluster = new Cluster().adopt();
    cluster.machines.master2.data = undefined;
    edit(cluster, "master2", API_MANIFEST, "--etcd-servers=", "--etcd-servers=https://10.0.1.1:2379,");
    const plan = planWith(cluster, lines, {}, ALL_SERVE);
    expect(membershipChanges(plan)).toContain("join-member master2");
    expect(operationsOf(plan).at(-1)).toBe(halt);
  });

  test.each([
    'unable to load configmap: Get \\"https://127.0.0.1:6443/api\\": a new way to fail',
    "unable to load configmap: Get https://127.0.0.1:6443/api: an old way to fail",
    "stream error: stream ID 1; INTERNAL_ERROR; received from peer",
    "the server was unable to return a response in the time allotted, but may still be processing the request",
    "the server has received too many requests and has asked us to try again later",
  ])("is not a call that has failed: %s", (error) => {
    const plan = planWith(new Cluster().adopt(), { "master2 kube-scheduler": failed(error) });
    expect(reasonsOf(plan)).toEqual(["ComponentNotRunning"]);
  });

  test("is not an old kubelet's giving up on the API", () => {
    const line = "F0102 07:24:00.000000 1 csi_plugin.go:281] Failed to initialize CSINodeInfo after retrying";
    expect(reasonsOf(planWith(new Cluster().adopt(), { "master2 kubelet": line }))).toEqual(["ComponentNotRunning"]);
  });

  test("is named at the first broken link alone", () => {
    const plan = planWith(new Cluster().adopt(), { ...lines, "master2 kubelet": failed("the first link") });
    expect(said(plan.refusals)).toMatch(/^master2: kubelet does not start.*the first link[^\n]*$/);
  });

  test("blocks only what depends on it, and the run does not end well", () => {
    const plan = planWith(new Cluster().adopt().move({ master2: "10.0.2.2" }), lines, {}, ALL_SERVE);
    const updates = stepsOf(plan, updateHost).filter(({ node }) => node === "master2");
    const restarted = updates.flatMap(({ restart }) => restart.map(({ name }) => name));
    expect(restarted).toEqual(expect.arrayContaining(["etcd", "kube-apiserver"]));
    expect(restarted).not.toContain("kube-scheduler");
    expect(updates.flatMap(({ edits }) => edits.map(({ path }) => path))).not.toContain(`${K}/scheduler.conf`);
    expect(stepsOf(plan, saveLedger).at(-1).ledger.moves[0].waiting).toEqual(["master2"]);
    expect(operationsOf(plan).at(-1)).toBe(halt);
  });

  test("on the only master leaves a worker's repair to go ahead", () => {
    const cluster = new Cluster({ masters: 1, balancer: false }).adopt();
    cluster.machines.worker1.traits = { forwarding: false };
    const plan = planWith(cluster, { "master1 kube-apiserver": failed("something new") }, {}, { api: undefined });
    expect(operationsOf(plan)).toEqual([saveLedger, restoreHost, halt]);
  });

  test("is no such thing if the error blames another part", () => {
    const plan = planWith(new Cluster().adopt(), { "master2 kube-scheduler": failed("leaderelection lost") });
    expect(stepsOf(plan, updateHost)).toMatchObject([{ node: "master2", unlessRunning: ["kube-scheduler"] }]);
    expect(describeFindings(plan)).toContain("kube-scheduler's log on master2 ends with: leaderelection lost");
  });

  test.each([
    [3, ["ComponentNotRunning"]],
    [600, ["ComponentNotRunning", "UnknownFault"]],
  ])("in a kubelet that cannot reach a runtime of %d s is %j", (age, reasons) => {
    const line = failed("validate CRI v1 runtime API: rpc error: server is not initialized yet");
    const traces = { kubelet: { errors: [line] }, runtime: { age, errors: [] } };
    const chains = { worker1: { traces, disks: [], dials: [] } };
    expect(reasonsOf(planWith(new Cluster().adopt(), { "worker1 kubelet": line }, {}, { chains }))).toEqual(reasons);
  });

  test("is assumed where the logs cannot be read", () => {
    const chains = { master2: { traces: {}, disks: [], dials: [], fault: "journalctl hangs" } };
    expect(said(planWith(new Cluster().adopt(), lines, {}, { chains }).refusals)).toContain("journalctl hangs");
  });
});

describe("a rejected setting", () => {
  const lines = { "master2 kube-scheduler": "Error: unknown flag: --bind-adress" };
  const mistyped = () => edit(new Cluster().adopt(), "master2", SCHEDULER, "bind-address", "bind-adress");
  const consentIn = (plan) => /putBack: (\S+)/.exec(said(plan.refusals))?.[1];

  test("is put back only with the line that fits this edit", () => {
    const cluster = mistyped();
    const refused = planWith(cluster, lines);
    expect(describeFindings(refused)).toMatch(
      /line 10 of .*\n.*master1:\n +- - --bind-adress=\S+\n +\+ - --bind-address=/,
    );
    const putBack = consentIn(refused);
    expect(stepsOf(planWith(cluster, lines, { putBack }), restoreFiles)).toMatchObject([
      { copy: { files: [{ path: SCHEDULER }] } },
    ]);
    edit(cluster, "master2", SCHEDULER, "127.0.0.1", "0.0.0.0");
    expect(planWith(cluster, lines, { putBack }).stages).toEqual([]);
  });

  test("is not the socket of a runtime that is stopped", () => {
    const cluster = new Cluster().adopt();
    const { units } = cluster.observed().hosts.worker1;
    cluster.machines.worker1.traits = { units: { ...units, containerd: { ...units.containerd, active: false } } };
    const error = failed("dial unix /run/containerd/containerd.sock: connect: no such file or directory");
    expect(reasonsOf(planWith(cluster, { "worker1 kubelet": error }))).toEqual(["UnitStopped", "ComponentNotRunning"]);
  });

  test("shows no secret", () => {
    const cluster = edit(
      mistyped(),
      "master2",
      SCHEDULER,
      "- --bind-adress",
      "- --client-secret=sesame\n    - --bind-adress",
    );
    expect(describeFindings(planWith(cluster, lines))).toContain("--client-secret=…");
  });

  test("is not put back at the cost of encryption at rest", () => {
    const cluster = edit(
      new Cluster().adopt(),
      "master2",
      API_MANIFEST,
      "- --secure-port",
      "- --encryption-provider-config=/e.yaml\n    - --secur-port",
    );
    expect(
      consentIn(planWith(cluster, { "master2 kube-apiserver": "Error: unknown flag: --secur-port" })),
    ).toBeUndefined();
  });

  test("that every kubelet has may be taken out", () => {
    const cluster = new Cluster().adopt();
    for (const node of ["master1", "master2", "master3", "worker1"])
      edit(cluster, node, KUBELET_FLAGS, '="', '="--network-plugin=cni ');
    const plan = planWith(cluster, {
      "worker1 kubelet": failed("failed to parse kubelet flag: unknown flag: --network-plugin"),
    });
    expect(describeFindings(plan)).toContain(`take that flag out of ${KUBELET_FLAGS}`);
  });
});

test.each([
  ["ClockWrong", { clockOffset: 3_600_000 }, /its clock says .*timedatectl/],
  [
    "VersionSkew",
    { kubeletVersion: "v1.36.0" },
    /its kubelet is v1.36.0, and the API servers are v1.34.3.*kubelet=1.34/,
  ],
  ["DiskFull", { freeBytes: 0 }, /the disk of \/var\/lib is full: 0 MiB are free/],
])("%s on a host that works is named, and the proof does not call the cluster sound", (reason, traits, text) => {
  const cluster = new Cluster().adopt();
  cluster.machines.worker1.traits = traits;
  const plan = cluster.plan();
  expect(reasonsOf(plan)).toEqual([reason]);
  expect(said(plan.warnings)).toMatch(text);
  expect(plan.stages.flat()).toMatchObject([{ operation: verify, doubts: [expect.stringContaining("worker1")] }]);
});

test("a slow disk is named where a member is too slow to answer", () => {
  const cluster = new Cluster().adopt();
  const members = {
    ...cluster.observed().members,
    master2: { serving: false, unknown: "it was too slow to answer", alarms: [], activePeers: [] },
  };
  const errors = ["1.2", "4.51", "2"].map(
    (took) => `{"level":"warn","msg":"slow fdatasync","took":"${took}s","expected-duration":"1s"}`,
  );
  const chains = { master2: { traces: { etcd: { age: 900, errors } }, disks: [], dials: [] } };
  expect(faultsOf(cluster.plan({}, { members, chains }))).toEqual([
    expect.stringMatching(/^master2: etcd's disk is too slow.* 4.5 s/),
  ]);
});

describe("a member counts as damaged", () => {
  const damaged = (members, lines = {}) => {
    const chains = Object.fromEntries(
      Object.entries(lines).map(([node, line]) => [node, { traces: { etcd: { errors: [line] } } }]),
    );
    return Object.entries(withDamage(members, chains)).flatMap(([node, one]) => (one.damaged ? node : []));
  };
  const list = [{}, {}, {}];
  const hashed = (...values) =>
    Object.fromEntries(
      values.map((value, at) => [`m${at + 1}`, { serving: true, members: list, hash: { revision: 7, value } }]),
    );
  const down = { m1: { members: list }, m2: { members: list } };
  const fatal = (error) => `{"level":"fatal","msg":"discovery failed","error":"${error}"}`;

  test("if most voters have another hash", () => {
    expect([
      damaged(hashed(1, 2, 1)),
      damaged(hashed(1, 2)),
      damaged(hashed(1, 2, 3)),
      damaged(hashed(1, 1, 1)),
    ]).toEqual([["m2"], [], [], []]);
  });

  test("if it ends on an inconsistency while another holds on", () => {
    const line = fatal("found data inconsistency with peers");
    expect([damaged(down, { m1: line }), damaged(down, { m1: line, m2: line })]).toEqual([["m1"], []]);
  });

  test.each([
    ["walpb: crc mismatch", ["m1"]],
    ["open /var/lib/etcd/member/snap: permission denied", []],
    ["wal: no space left on device", []],
    ["open /var/lib/etcd/member/wal: read-only file system", []],
    ["listen tcp 10.0.1.1:2380: bind: cannot assign requested address", []],
    ["flag provided but not defined: -experimental-initial-corrupt-check", []],
  ])("after %s: %j", (error, names) => {
    expect(damaged(down, { m1: fatal(error) })).toEqual(names);
  });
});

test("a quoted error holds no control character and no password", () => {
  expect(errorIn(failed("dial https://ops:sesame@proxy: \u001b[2J bad token=sesame"))).toBe(
    "dial https://…@proxy: [2J bad token=…",
  );
  expect(errorIn(failed("abcdef.0123456789abcdef has expired"))).toBe("… has expired");
});

test("it is the only master's clock that is named, where the worker's is like ours", () => {
  const cluster = new Cluster({ masters: 1, balancer: false }).adopt();
  cluster.machines.master1.traits = { clockOffset: -8 * 365 * 86_400_000 };
  expect(cluster.plan().findings.filter(({ reason }) => reason === "ClockWrong")).toMatchObject([{ node: "master1" }]);
});

test.each([
  ["that takes calls keeps every API server that lists it from being restarted", { hasLeader: false }, false],
  ["that takes no call does not", undefined, true],
])("a member behind a closed port %s", (_, status, restarts) => {
  const cluster = new Cluster().adopt();
  for (const node of ["master1", "master2", "master3"])
    edit(cluster, node, API_MANIFEST, "--etcd-servers=", "--etcd-servers=https://10.0.1.3:2379,");
  cluster.move({ master1: "10.0.2.1" });
  const { members } = cluster.observed();
  const needs = { node: "master3", link: "etcd" };
  const dials = [{ from: "master2", to: "master3", address: "10.0.1.3", port: 2380, outcome: "refused", needs }];
  const down = (name, more) => ({ ...members.master1, ...more, activePeers: [], index: members[name].index });
  const plan = cluster.plan(
    {},
    {
      members: { ...members, master2: down("master2"), master3: down("master3", { status }) },
      apiServers: [],
      api: undefined,
      workloads: undefined,
      chains: { master2: { disks: [], traces: {}, dials } },
    },
  );
  expect(reasonsOf(plan)).toContain("PortClosed");
  const restarted = stepsOf(plan, updateHost).flatMap(({ restart }) => restart.map(({ name }) => name));
  expect(restarted.includes("kube-apiserver")).toBe(restarts);
});

test("a member that is down, and whose host cannot reach the one that runs, is not waited for", () => {
  const cluster = new Cluster().adopt().move({ master1: "10.0.2.1", master2: "10.0.2.2" });
  const needs = { node: "master3", link: "etcd" };
  const dial = (from, outcome) => ({ from, to: "master3", address: "10.0.1.3", port: 2380, outcome, needs });
  const chain = (one) => ({ disks: [], traces: {}, dials: [one] });
  const plan = cluster.plan(
    {},
    { chains: { master1: chain(dial("master1", "refused")), master2: chain(dial("master2", "open")) } },
  );
  expect(plan.stages).toEqual([]);
  expect(said(plan.refusals)).toMatch(/^master1: it cannot connect to port 2380 of master3/);
});
