import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import { backupsOn, setKey } from "../../support/backups.ts";
import { DAMAGE_DATABASE, whileOff } from "../../support/faults.ts";
import { savedByRuns } from "../../support/inspect.ts";
import { adoptOkd, M1, M2, M3 } from "../../support/okd.ts";
import { expectRefusal, expectRepair, expectSaid, MASTER } from "../../support/outcomes.ts";
import { QUOTA, repairFullEtcdAndWebhook } from "../../support/repairs.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "OKD stand-in: a full etcd and a dead webhook take one run, which schedules backups too",
  { kind: "okd", power: "off" },
  async ({ lab, operator }) => {
    await lab.host(M1).run(`echo ETCD_QUOTA_BACKEND_BYTES=${QUOTA} >>/etc/etcd/etcd.conf`);
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await adoptOkd(lab, operator);
    setKey(operator, "backups", { every: "6h", keep: 2 });
    await repairFullEtcdAndWebhook(lab, operator);

    const [file] = await backupsOn(lab.host(M1));
    expectSaid(await operator.kubemend("inspect", file, "--host", M1), /default +configmaps/);
    setKey(operator, "restoreObjects", { host: M1, file, namespaces: "default" });
    await expectRefusal(operator, "OKD 3 has no kube-apiserver");
  },
);

scenario("OKD stand-in: the data of one of three members is damaged", { kind: "okd" }, async ({ lab, operator }) => {
  await adoptOkd(lab, operator);
  const [m2, m3] = [await lab.addHost(M2, "198.18.1.2"), await lab.addHost(M3, "198.18.1.3")];
  for (const host of [m2, m3]) operator.declare(host, MASTER);
  await operator.up();

  await whileOff(m2, DAMAGE_DATABASE);
  expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA, { masters: [M1, M2, M3] }), "damaged");
  expect(await savedByRuns([m2], "etcd-set-aside.*/member/snap/db")).toHaveLength(1);
});
