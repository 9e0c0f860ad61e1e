import { describe, expect, test } from "vitest";
import { deleteNode } from "../../../provider/operations/api/delete-node.ts";
import { drain } from "../../../provider/operations/api/drain.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { removeMember } from "../../../provider/operations/etcd/remove-member.ts";
import { install } from "../../../provider/operations/host/install.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { verify } from "../../../provider/operations/verify.ts";
import { Cluster, CLUSTER_ID, HAPROXY, peerUrl } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, KUBELET_FLAGS, PKI } from "../support/kubeadm-files.ts";
import { changesTo, is, membershipChanges, operationsOf, planned, stepsOf, withFaults } from "../support/plans.ts";

describe("a healthy cluster", () => {
  test("is adopted with a note and a proof, and no file changes", () => {
    const plan = new Cluster().plan();
    expect(withFaults(plan)).toMatchObject({ faults: [], warnings: [], refusals: [], holds: [], replaced: [] });
    expect(operationsOf(plan)).toEqual([saveLedger, verify]);
  });

  test("has an empty plan once it is adopted", () => {
    expect(withFaults(new Cluster().adopt().plan())).toMatchObject({ stages: [], faults: [], refusals: [] });
  });

  test("of an even number of members is a risk", () => {
    expect(new Cluster({ masters: 4 }).plan().risks).toMatchObject([{ found: expect.stringMatching(/4 members/) }]);
  });

  test("has a stray copy of a manifest set aside", () => {
    const cluster = new Cluster();
    const plan = cluster.write("master2", { [`${API_MANIFEST}.bak`]: cluster.read("master2", API_MANIFEST) }).plan();
    expect(stepsOf(plan, updateHost)).toMatchObject([
      { node: "master2", edits: [{ path: `${API_MANIFEST}.bak`, changes: [{ kind: "set-aside" }] }] },
    ]);
  });
});

describe("a wiped master", () => {
  test("is removed, joins again and shows as a replacement, while its siblings are left alone", () => {
    const plan = new Cluster().wipe("master1").plan();
    expect(membershipChanges(plan)).toEqual(["remove-member master1", "join-member master1"]);
    expect(plan.replaced).toEqual(["EtcdMember/master1", "ControlPlaneNode/master1"]);
    expect(stepsOf(plan, updateHost).filter(({ node }) => node !== "master1")).toEqual([]);
  });

  test("with a new address gets its sibling's files under its own name and address", () => {
    const cluster = new Cluster().wipe("master1").move({ master1: "10.0.2.1" });
    const plan = cluster.plan();
    const copy = (path) => planned(cluster, plan, "master1", path, "master2");
    expect(copy(API_MANIFEST)).toBe(cluster.read("master2", API_MANIFEST).replaceAll("10.0.1.2", "10.0.2.1"));
    expect(copy(ETCD_MANIFEST)).toContain("--name=master1\n");
    expect(copy(KUBELET_FLAGS)).toContain("--node-ip=10.0.2.1");
    const [signing] = changesTo(plan, "master1", `${PKI}/apiserver.crt`);
    expect(signing.names.toSorted()).toEqual(["10.0.1.100", "10.0.2.1", "10.96.0.1", "kubernetes", "master1"]);
    expect(signing.newKeyAt).toBe(`${PKI}/apiserver.key`);
    expect(planned(cluster, plan, "lb", HAPROXY)).toBe(cluster.read("lb", HAPROXY).replace("10.0.1.1:", "10.0.2.1:"));
  });

  test("gets the files that its sibling's flags name", () => {
    const cluster = new Cluster().wipe("master3");
    const policy = `${K}/audit/policy.yaml`;
    const manifest = cluster
      .read("master1", API_MANIFEST)
      .replace(/( +- )--secure/, `$1--audit-policy-file=${policy}\n$&`);
    const plan = cluster.write("master1", { [API_MANIFEST]: manifest, [policy]: "kind: Policy\n" }).plan();
    expect(stepsOf(plan, install).flatMap(({ copy }) => copy.files)).toContainEqual({ path: policy, changes: [] });
  });

  test("has a learner that an earlier join left behind removed first", () => {
    const cluster = new Cluster().wipe("master3");
    cluster.members[2] = { id: "b3", name: "", peerUrls: [peerUrl("10.0.1.3")], learner: true };
    const plan = cluster.plan();
    expect(membershipChanges(plan)).toEqual(["remove-member that never started", "join-member master3"]);
    expect(stepsOf(plan, removeMember)).toMatchObject([{ id: "b3" }]);
  });

  test("leaves no key, certificate or file content in the plan", () => {
    const cluster = new Cluster().wipe("master1").wipe("worker1").move({ master2: "10.0.2.2" });
    const plan = cluster.plan({ ssh: { password: "open sesame" } });
    expect(stepsOf(plan, joinMember)).toHaveLength(1);
    // A CA goes by the hash of its public key.
    expect(JSON.stringify(plan).replace(/"(authority|cluster)":"\w{64}"/g, "")).not.toMatch(
      /BEGIN|[A-Za-z0-9+]{40}|open sesame|apiVersion/,
    );
  });
});

describe("the first master, after its data was emptied and it founded a cluster of one", () => {
  function renewed(clusterId, index = 40) {
    const cluster = new Cluster();
    cluster.machines.master1.data = { id: "a1", clusterId, members: cluster.members.slice(0, 1), index };
    return cluster;
  }

  test.each([
    ["another cluster id", "e0e"],
    ["the very same ids", CLUSTER_ID],
  ])("rejoins the real cluster when it has %s", (_, clusterId) => {
    const plan = renewed(clusterId).plan();
    expect(membershipChanges(plan)).toEqual(["archive-data master1", "remove-member master1", "join-member master1"]);
    expect(stepsOf(plan, backUp)).toMatchObject([{ node: "master2" }]);
  });

  test("is not discarded unasked once its history is the longer one", () => {
    const { refusals } = renewed(CLUSTER_ID, 9000).plan();
    expect(refusals).toMatchObject([{ node: "master1", found: expect.stringContaining("longer history") }]);
  });
});

describe("coming and going", () => {
  test("one of two masters is removed while both run, and only then stopped", () => {
    const plan = new Cluster({ masters: 2 }).declare("master2", { state: "absent" }).plan();
    expect(membershipChanges(plan)).toEqual(["remove-member master2", "archive-data master2"]);
    expect(stepsOf(plan, removeMember)).toMatchObject([{ liveOn: "master2" }]);
    expect(stepsOf(plan, drain)).toMatchObject([{ node: "master2" }]);
  });

  test("a dead master is replaced by a machine with its address and another name", () => {
    const cluster = new Cluster().powerOff("master3").declare("master3", { state: "absent", address: undefined });
    const plan = cluster.add("master4", "10.0.1.3").plan();
    expect(membershipChanges(plan)).toEqual(["remove-member master3", "join-member master4"]);
    expect(stepsOf(plan, joinMember)).toMatchObject([{ name: "master4" }]);
    expect(stepsOf(plan, deleteNode)).toMatchObject([{ node: "master3" }]);
    expect(planned(cluster, plan, "lb", "/etc/hosts")).toMatch(/^(?!.*master3).*10\.0\.1\.3 master4\n$/s);
  });

  test("a newcomer joins before a live master leaves, and the balancer follows both", () => {
    const cluster = new Cluster().add("master4", "10.0.1.4").declare("master1", { state: "absent" });
    const plan = cluster.plan();
    expect(membershipChanges(plan)).toEqual(["join-member master4", "remove-member master1", "archive-data master1"]);
    expect(planned(cluster, plan, "lb", HAPROXY).match(/master\d/g)).toEqual(["master2", "master3", "master4"]);
  });

  test("workers join in one stage, dial the endpoint, and get no CA key", () => {
    const cluster = new Cluster().add("worker2", "10.0.1.22", ["worker"]).add("worker3", "10.0.1.23", ["worker"]);
    const plan = cluster.plan();
    const installs = plan.stages.find(([one]) => is(one, install));
    expect(installs).toMatchObject([{ node: "worker2" }, { node: "worker3" }]);
    expect(installs[0].copy.files.map(({ path }) => path)).not.toContain(`${PKI}/ca.key`);
    expect(planned(cluster, plan, "worker2", `${K}/kubelet.conf`, "master1")).toContain("https://10.0.1.100:6443");
  });
});

describe("certificates that last a year", () => {
  function planAfter(days, settings) {
    const cluster = new Cluster({ masters: 1 });
    cluster.now += days * 86_400_000;
    return cluster.plan(settings);
  }
  const renewal = [{ kind: "sign" }];

  test("are renewed once they have expired, the kubelets' too", () => {
    const plan = planAfter(400);
    expect(changesTo(plan, "master1", `${K}/admin.conf`)).toMatchObject(renewal);
    expect(changesTo(plan, "worker1", "/var/lib/kubelet/pki/kubelet-client-current.pem")).toMatchObject(renewal);
  });

  test("are a risk shortly before, and renewed on request", () => {
    const plan = planAfter(350);
    expect(plan.risks.flatMap(({ reason, node }) => (reason === "CertificateExpiring" ? node : []))).toEqual([
      "master1",
      "worker1",
    ]);
    expect(stepsOf(plan, updateHost)).toEqual([]);
    expect(changesTo(planAfter(350, { renewCertificates: true }), "master1", `${PKI}/apiserver.crt`)).toMatchObject(
      renewal,
    );
  });
});

test("a master that becomes a worker is no longer recorded as a member", () => {
  const plan = new Cluster()
    .adopt()
    .declare("master3", { roles: ["worker"] })
    .plan();
  const { master2, master3 } = stepsOf(plan, saveLedger).at(-1).ledger.nodes;
  expect([master2.memberId, master3.memberId]).toEqual(["a2", undefined]);
});
