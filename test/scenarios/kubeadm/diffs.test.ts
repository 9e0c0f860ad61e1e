import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectWorking } from "../../support/checks.ts";
import { jsonIn } from "../../support/diagnosis.ts";
import { previewDiff } from "../../support/diff.ts";
import { awaitKubelets, awaitLog, DAMAGE_DATABASE, manageOnce, whileOff } from "../../support/faults.ts";
import type { Operator } from "../../support/operator.ts";
import { expectFailure, expectRepair, expectSaid, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const SERIES = { kind: "ha", series: "diffs" };

const expectGolden = async (name: string, operator: Operator) =>
  expect.soft(await previewDiff(operator)).toMatchFileSnapshot(`../../golden/diff-${name}.txt`);

const outputsOf = async (operator: Operator) => jsonIn(await operator.pulumi("stack", "output", "--json"));

async function stateOf(operator: Operator, name: string) {
  const { deployment } = jsonIn(await operator.pulumi("stack", "export"));
  return deployment.resources.find(({ urn }) => urn.endsWith(name)).outputs;
}

const memberIdOf = async (lab: Lab, name: string) =>
  new RegExp(`^(\\w+), started, ${name},`, "m").exec(await lab.etcdctl(["member", "list"]))![1];

/** After a repair, the state holds its inputs until the next `up`. */
async function settle(lab: Lab, operator: Operator) {
  await manageOnce(lab, operator);
  await operator.up("--expect-no-changes");
}

scenario(
  "a damaged member is a replacement with its reason, the repair ends with its story, and a refresh shows the new id",
  SERIES,
  async ({ lab, operator, newOperator }) => {
    const m3 = lab.host("m3");
    await settle(lab, operator);
    const onlooker = newOperator();
    await manage(onlooker, lab.hosts);
    const before = await memberIdOf(lab, "m3");
    expect((await outputsOf(operator)).controlPlane.m3).toMatchObject({
      memberId: before,
      peerUrl: `https://${m3.address}:2380`,
      version: "v1.34.3",
      status: "healthy",
    });

    await whileOff(m3, DAMAGE_DATABASE);
    await awaitLog(m3, "panic");
    await waitFor("m3's API server to have started", () => m3.run("pgrep -x kube-apiserver"));
    await expectGolden("damaged-member", operator);
    const { output } = await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(output.match(/\] save a verified/g)).toHaveLength(1);
    expect(output.match(/The steps, in the order/g)).toHaveLength(1);
    const end = output.slice(output.indexOf("Diagnostics:"), output.indexOf("Outputs:")).trim();
    expectSaid(
      { output: end },
      /What was wrong:\n.*m3[^]*What was done:[^]*join etcd[^]*The cluster works\. It took \d+ s\.\n *To undo it:\n.*rollback.*\n.*restore.*$/,
    );
    expect(output.slice(output.indexOf("prove that", output.indexOf("[1/")))).not.toMatch(/deleting|deleted/);

    const after = await memberIdOf(lab, "m3");
    expect(after).not.toBe(before);
    expect(await stateOf(operator, "EtcdMember::cluster-m3")).toMatchObject({ memberId: after, status: "healthy" });
    expect((await outputsOf(operator)).controlPlane.m3).toMatchObject({ memberId: after, status: "healthy" });
    await operator.pulumi("refresh", "--yes", "--expect-no-changes");
    expectSaid(
      await onlooker.pulumi("refresh", "--yes", "--diff"),
      new RegExp(`memberId *: "${before}" => "${after}"`),
    );
    await onlooker.expectSettled();
  },
);

scenario(
  "a moved master shows its addresses; a refresh reports no host healthy that it cannot read; up --refresh repairs with the API down",
  SERIES,
  async ({ lab, operator }) => {
    await settle(lab, operator);
    await lab.host("m2").reboot("198.18.1.32");
    operator.declare("m2");
    await awaitKubelets(lab.host("m2"));
    await awaitLog(lab.host("m2"), "cannot assign requested address");
    await expectGolden("moved-master", operator);

    await lab.powerOffAll();
    const refreshed = await operator.pulumi("refresh", "--yes", "--skip-preview");
    expectSaid(refreshed, "could not be read, so its status is unknown", "No host answers");
    expect(refreshed.output).not.toMatch(/delet/);
    expect(await stateOf(operator, "EtcdMember::cluster-m1")).toMatchObject({
      status: "unknown",
      memberId: expect.any(String),
    });
    expect(await stateOf(operator, "ClusterHealth::cluster")).toMatchObject({ health: "unknown" });

    await lab.powerOnAll({ m1: "198.18.1.31" });
    operator.declare("m1");
    expectSaid(await operator.up("--refresh"), "The Kubernetes API is down", "The cluster works.");
    await expectWorking(lab, BUILT_IN_DATA);
    await operator.expectSettled();
    expect(await stateOf(operator, "NodeAddress::cluster-m2")).toMatchObject({
      address: "198.18.1.32",
      previousAddress: "198.18.1.2",
    });
    expect(await stateOf(operator, "EtcdMember::cluster-m2")).toMatchObject({
      peerUrl: "https://198.18.1.32:2380",
      status: "healthy",
    });
  },
);

scenario(
  "a wiped master shows why, also on a first run, and a step that fails is reported on its own resource",
  { kind: "ha" },
  async ({ lab, operator, newOperator }) => {
    const m2 = lab.host("m2");
    await settle(lab, operator);
    await m2.wipe();
    operator.declare(m2);
    await expectGolden("wiped-master", operator);
    const newcomer = newOperator();
    expectSaid(await newcomer.check([lab.host("m1")]), "m2 is blank", "pulumi up");
    await newcomer.adopt(lab.hosts);
    await expectGolden("first-run", newcomer);

    await m2.run("mkdir -p /var/lib/etcd; mount -t tmpfs -o ro none /var/lib/etcd");
    const failed = await operator.try.up();
    expectFailure(failed, /kubemend:EtcdMember \(cluster-m2\):\n(.+\n)*?.*Step \d+ failed \(m2: join etcd/);
    expect(failed.output.slice(failed.output.indexOf("Diagnostics:")).match(/Step \d+ failed/g)).toHaveLength(1);
    await m2.run("umount /var/lib/etcd");
    await expectRepair(lab, operator, BUILT_IN_DATA);
  },
);
