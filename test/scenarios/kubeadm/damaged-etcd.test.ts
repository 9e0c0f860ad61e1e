import { expect } from "vitest";
import { waitFor } from "../../lab/wait.ts";
import { writeData } from "../../support/checks.ts";
import { causesIn, jsonIn } from "../../support/diagnosis.ts";
import {
  awaitLog,
  changingValue,
  DAMAGE_DATABASE,
  DAMAGE_LOG,
  expectCauses,
  manageOnce,
  MEMBER,
  whileOff,
} from "../../support/faults.ts";
import {
  acceptDataLoss,
  expectFailure,
  expectRefusal,
  expectRepair,
  expectSaid,
  expectUntouched,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const HA = { kind: "ha", series: "members" };
const LONE = { kind: "lone", series: "only member" };

scenario("a member with stale data rejoins", HA, async ({ lab, operator }) => {
  const m2 = lab.host("m2");
  await manageOnce(lab, operator);
  await m2.run(`pkill -STOP -x etcd; cp -a ${MEMBER} /root/stale; pkill -CONT -x etcd`);
  // A leader knows how far a member has come, so the copy must not be of the leader's own.
  const idOf = async (name) =>
    new RegExp(`^(\\w+), started, ${name},`, "m").exec(await lab.etcdctl(["member", "list"]))![1];
  await lab.etcdctl(["move-leader", await idOf("m1")], { on: m2 }).catch(String);
  const data = await writeData(lab);
  await whileOff(m2, `rm -r ${MEMBER}; mv /root/stale ${MEMBER}`);
  await awaitLog(m2, "out of range");
  await expectCauses(operator, ["MemberDataDamaged m2"], "out of range");
  await expectRepair(lab, operator, data);
});

scenario("a member whose data differs rejoins, and the alarm CORRUPT is disarmed", HA, async ({ lab, operator }) => {
  const m3 = lab.host("m3");
  await manageOnce(lab, operator);
  const data = await writeData(lab);
  await waitFor("m3 to store the data", () => m3.run(`grep -qa data-${data} ${MEMBER}/snap/db`));
  await lab.etcdctl(["put", "/outside", "a-value-to-change"]);
  await waitFor("m3 to store the value", () => m3.run(`grep -qa value-to-change ${MEMBER}/snap/db`));
  await m3.run(changingValue("value-to-change"));
  await expectCauses(operator, ["MemberDataDamaged m3"], "its hash at revision");

  const tls = "--cacert ca.crt --cert peer.crt --key peer.key";
  const alarm = `'{"action": "ACTIVATE", "alarm": "CORRUPT"}'`;
  await m3.run(`cd /etc/kubernetes/pki/etcd; curl -fsS ${tls} -d ${alarm} https://127.0.0.1:2379/v3/maintenance/alarm`);
  expectSaid(
    await expectRepair(lab, operator, data),
    "disarm etcd's alarm CORRUPT, since m1 and m2 have the same data",
  );
  expect(await lab.etcdctl(["get", "/outside"], { on: m3 })).toContain("a-value-to-change");
});

scenario("members that differ are noticed beside a second etcd cluster", { kind: "ha" }, async ({ lab, operator }) => {
  const [m1, m2, m3] = lab.masters;
  await manageOnce(lab, operator);
  await lab.etcdctl(["put", "/outside", "a-value-to-change"]);
  await waitFor("m3 to store the value", () => m3.run(`grep -qa value-to-change ${MEMBER}/snap/db`));
  await whileOff(m1, `rm -r ${MEMBER}`);
  await m1.isolate();
  await waitFor("m1 to found a cluster", () => lab.etcdctl(["put", "founded", "alone"], { on: m1 }));
  await waitFor("m2 and m3 to serve", () => lab.etcdctl(["put", "serves", "yes"], { on: m2 }));
  await m3.run(changingValue("value-to-change"));

  const status = await operator.try.kubemend("status", "--json");
  expect(causesIn(jsonIn(status)), status.output).toEqual(expect.arrayContaining(["MembersDiffer", "SplitBrain m1"]));
  await expectRefusal(operator, "differ");
});

scenario("two of three members are damaged, and etcd is rebuilt from the third", HA, async ({ lab, operator }) => {
  const [m1, m2] = lab.masters;
  await manageOnce(lab, operator);
  const data = await writeData(lab);
  await Promise.all([m1.powerOff(), m2.powerOff()]);
  await Promise.all([m1.run(DAMAGE_DATABASE), m2.run(changingValue(`data-${data}`))]);
  await Promise.all([m1.powerOn(), m2.powerOn()]);
  await awaitLog(m2, "data inconsistency");
  await acceptDataLoss(operator, "m1 has damaged etcd data", "m2 has damaged etcd data", "rebuilt from m3");
  await expectRepair(lab, operator, data);
});

scenario("the only member's log is damaged, and etcd is rebuilt from its database", LONE, async ({ lab, operator }) => {
  const m1 = lab.host("m1");
  await manageOnce(lab, operator);
  const data = await writeData(lab);
  await waitFor("etcd to store the data", () => m1.run(`sleep 1; grep -qa data-${data} ${MEMBER}/snap/db`));
  await whileOff(m1, DAMAGE_LOG);
  await awaitLog(m1, '"level":"(fatal|panic)"');
  await acceptDataLoss(operator, "m1 has damaged etcd data", `the database ${MEMBER}/snap/db on m1`);
  await expectRepair(lab, operator, data);
});

scenario("etcd is new and empty, and the data beside it is offered", LONE, async ({ lab, operator }) => {
  const m1 = lab.host("m1");
  await manageOnce(lab, operator);
  const data = await writeData(lab);
  await whileOff(m1, `mv ${MEMBER} ${MEMBER}.bak`);
  await waitFor(
    "the new etcd to get its namespaces",
    async () => (await lab.etcdctl(["get", "/registry/namespaces/kube-system"])) !== "",
  );
  await acceptDataLoss(operator, `etcd is new and empty. The cluster's data lies beside it, in ${MEMBER}.bak on m1`);
  await expectRepair(lab, operator, data);
  expect(m1.has(`${MEMBER}.bak/snap/db`)).toBe(true);
});

scenario(
  "etcd is new and empty with no data to offer, and is not passed off as the cluster",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await whileOff(m1, `rm -r ${MEMBER}`);
    await waitFor("m1's API server", () => m1.run("curl -fsSk https://127.0.0.1:6443/readyz"));
    await waitFor("m1 to register", async () => (await lab.etcdctl(["get", "/registry/minions/m1"])) !== "");
    await operator.adopt([m1]);

    await expectUntouched([m1], async () => {
      expectFailure(await operator.try.up(), "etcd is new and empty", "give them to `kubemend adopt`");
    });
    expect(await lab.etcdctl(["get", "/registry/daemonsets/kube-system/kube-proxy"])).toBe("");
  },
);
