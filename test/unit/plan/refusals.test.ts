import { describe, expect, test } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster, peerUrl } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K, masterFiles, PKI } from "../support/kubeadm-files.ts";
import { consentOffered, membershipChanges } from "../support/plans.ts";

function expectRefusals(plan, ...patterns) {
  expect(plan.refusals.map(describeProblem)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  expect(plan.stages).toEqual([]);
}

describe("who is who", () => {
  test("a swap that was half done by hand is refused, with the places on both sides", () => {
    const cluster = new Cluster().move({ master1: "10.0.1.2", master2: "10.0.1.1" });
    cluster.write("master1", {
      [API_MANIFEST]: cluster.read("master1", API_MANIFEST).replaceAll("10.0.1.1", "10.0.1.2"),
    });
    expectRefusals(
      cluster.plan(),
      /10\.0\.1\.2 stands for more than one node.*master1: \S+kube-apiserver\.yaml.*master2: .*etcd\.yaml/s,
    );
  });

  test("a master of another cluster at a declared address is refused", () => {
    const files = masterFiles({
      name: "master3",
      address: "10.0.1.3",
      earlier: [],
      endpoint: "10.0.9.9:6443",
      pki: "other",
    });
    expectRefusals(new Cluster().write("master3", files).plan(), /^master3: .*belongs to another cluster/);
  });

  test("a host that is another Node than the stack says is refused", () => {
    const cluster = new Cluster({ workers: 2 });
    expectRefusals(cluster.write("worker1", cluster.machines.worker2.files).plan(), /^worker1: .*is the Node worker2/);
  });

  test("a master whose line was deleted is refused, not removed", () => {
    const cluster = new Cluster();
    delete cluster.nodes.master3;
    expectRefusals(cluster.plan(), /member master3 .*matches no node.*state: absent/);
  });

  test("a worker whose line was deleted is only a warning", () => {
    const cluster = new Cluster();
    delete cluster.nodes.worker1;
    const plan = cluster.plan();
    expect(plan.refusals).toEqual([]);
    expect(plan.warnings.map(describeProblem)).toEqual([expect.stringMatching(/^worker1: .*state: absent/)]);
  });

  test("an absent member that cannot be reached, but that its peers hear, is not evicted", () => {
    const cluster = new Cluster().declare("master3", { state: "absent", address: undefined });
    expectRefusals(cluster.plan(), /^master3: .*its peers still hear it/);
  });

  test("a member that no node accounts for is not given to a newcomer while it is heard", () => {
    const cluster = new Cluster().add("master4", "10.0.1.4");
    delete cluster.nodes.master3;
    expectRefusals(cluster.plan(), new RegExp(`master3 \\(${peerUrl("10.0.1.3")}`));
  });

  test("a master that is silent at an address it never had is refused as mistyped", () => {
    expectRefusals(new Cluster().move({ master3: "10.0.1.33" }).powerOff("master3").plan(), /^master3: .*not answer/);
  });
});

describe("CA keys", () => {
  const withKeyOnMaster1Only = () =>
    new Cluster().write("master2", { [`${PKI}/ca.key`]: "" }).write("master3", { [`${PKI}/ca.key`]: "" });

  test("the wiped master held the only one: refused before it is removed", () => {
    expectRefusals(
      withKeyOnMaster1Only().wipe("master1").plan(),
      /CA key \/etc\/kubernetes\/pki\/ca\.key is on no host/,
    );
  });

  test("the leaving master holds the only one: refused", () => {
    const cluster = withKeyOnMaster1Only().declare("master1", { state: "absent" });
    expectRefusals(cluster.plan(), /^master1: .*only key of the CA \/etc\/kubernetes\/pki\/ca\.crt/);
  });

  test("a master without one is moved with a sibling's", () => {
    expect(withKeyOnMaster1Only().move({ master2: "10.0.2.2" }).plan().refusals).toEqual([]);
  });
});

describe("a blank host", () => {
  test("has all its differences from its siblings reported together with the stack's mistakes", () => {
    const cluster = new Cluster().wipe("master2", { kubeletVersion: "v1.33.0", swap: true, forwarding: false });
    expectRefusals(
      cluster.plan({ endpiont: "10.0.1.100" }),
      /unknown key kubemend:endpiont/,
      /^master2: .*v1\.33\.0.*Install v1\.34\.3/,
      /^master2: swap is on.*swapoff/,
      /^master2: IP forwarding is off.*ip_forward=1/,
    );
  });

  test("with a clock an hour off is refused", () => {
    expectRefusals(new Cluster().wipe("worker1", { clockOffset: -3_600_000 }).plan(), /^worker1: .*60 minutes off/);
  });
});

describe("the cluster's condition", () => {
  test("too little disk for the backup is refused", () => {
    const cluster = new Cluster().wipe("master2");
    for (const name of ["master1", "master3"]) cluster.machines[name].traits = { freeBytes: 500 * 2 ** 20 };
    expectRefusals(cluster.plan(), /backup needs 1152 MiB.*500 MiB/);
  });

  test("an etcd alarm is refused", () => {
    const cluster = Object.assign(new Cluster().wipe("master2"), { alarms: ["CORRUPT"] });
    expectRefusals(cluster.plan(), /alarm CORRUPT.*alarm disarm/);
  });

  test("a master's address in extraArgs is a warning, and a refusal once another master would inherit it", () => {
    const cluster = new Cluster();
    cluster.clusterConfiguration.apiServer = { extraArgs: [{ name: "advertise-address", value: "10.0.1.1" }] };
    const inherited = /^master1: .*apiServer extraArgs advertise-address/;
    expect(cluster.plan().warnings.map(describeProblem)).toEqual([expect.stringMatching(inherited)]);
    expectRefusals(cluster.wipe("master2").plan(), inherited);
  });
});

describe("the endpoint", () => {
  test("left at the balancer's old address is refused, with the line to write", () => {
    const plan = new Cluster().adopt().move({ lb: "10.0.2.100" }).plan({ endpoint: "10.0.1.100:6443" });
    expectRefusals(plan, /Set kubemend:endpoint: 10\.0\.2\.100:6443/);
  });

  test("is asked for when a lone master gets company", () => {
    const cluster = new Cluster({ masters: 1, balancer: false }).add("master2", "10.0.1.2").add("master3", "10.0.1.3");
    expectRefusals(cluster.plan(), /^master2, master3: more masters need an endpoint/);
  });

  test("keeps the master that it points at from leaving", () => {
    const cluster = new Cluster({ balancer: false }).declare("master1", { state: "absent" });
    expectRefusals(cluster.plan(), /^master1: .*clients dial it at 10\.0\.1\.1:6443/);
  });
});

describe("without a quorum", () => {
  test("masters that may only be off hold the plan, whatever consent is given", () => {
    const plan = new Cluster().powerOff("master2", "master3").plan({ acceptDataLoss: "rebuild-c1d" });
    expect(plan.holds.map(describeProblem)).toEqual([expect.stringMatching(/master2, master3 cannot be reached/)]);
    expectRefusals(plan);
  });

  test("a rebuild takes the consent that the refusal printed, and no other", () => {
    const cluster = new Cluster().wipe("master1").wipe("master3");
    const refused = cluster.plan({ acceptDataLoss: "true" });
    expectRefusals(refused, /1 of 3 members remain.*rebuilt from master2/);
    expect(membershipChanges(cluster.plan({ acceptDataLoss: consentOffered(refused) }))).toEqual([
      "restore-data-dir master2",
      "swap-data-dir master2",
      "join-member master1",
      "join-member master3",
    ]);
  });
});

test.each([ETCD_MANIFEST, API_MANIFEST, `${K}/kubelet.conf`])(
  "a %s that a hand edit broke is named, not taken for missing",
  (path) => {
    const cluster = new Cluster().move({ master2: "10.0.2.2" });
    cluster.write("master2", { [path]: cluster.read("master2", path).replace(/^ {2}/m, "\t") });
    const { findings, refusals } = cluster.plan();
    expect(findings.map(({ message }) => message).join("\n")).toMatch(
      new RegExp(`^master2.*${path} cannot be read`, "m"),
    );
    expect(refusals).toEqual([]);
  },
);
