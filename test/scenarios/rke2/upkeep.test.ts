import { join } from "node:path";
import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import { CONFIG, DATA } from "../../lab/kinds/rke2/index.ts";
import { ageCertificates, daysServed } from "../../support/ageing.ts";
import { scheduleAndBringBack, statusOf } from "../../support/backups.ts";
import { awaitLog, DAMAGE_DATABASE, manageOnce, MEMBER, whileOff } from "../../support/faults.ts";
import { about, acceptDataLoss, expectRefusal, expectRepair, expectSaid } from "../../support/outcomes.ts";
import { QUOTA, repairFullEtcdAndWebhook } from "../../support/repairs.ts";
import { scenario } from "../../support/scenario.ts";
import { expectStarted } from "./incidents.ts";

const SERIES = { kind: "rke2", series: "rke2" };
const TLS = `${DATA}/server/tls`;

scenario("RKE2 stand-in: certificates expire while it runs, and are renewed", SERIES, async ({ lab, operator }) => {
  const [s1] = lab.masters;
  await manageOnce(lab, operator);
  await ageCertificates(s1, lab.hosts, `${TLS} ${DATA}/server/cred ${DATA}/agent/*.crt /etc/rancher`, -3);
  // The pods start again on the old files, as they would after a crash.
  for (const server of lab.masters) await server.run("pkill -KILL -x 'etcd|kube-apiserver'");
  await awaitLog(s1, "certificate has expired");

  expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "a1, s1 and s2 have expired certificates");
  for (const server of lab.masters)
    for (const port of [6443, 2379]) expect(await daysServed(server, port)).toBeGreaterThan(300);
});

scenario("RKE2 stand-in: the data of one of two servers is damaged", SERIES, async ({ lab, operator }) => {
  await manageOnce(lab, operator);
  await whileOff(lab.host("s2"), DAMAGE_DATABASE.replace(MEMBER, `${DATA}/server/db/etcd/member`));
  await acceptDataLoss(operator, about("s2", "damaged"), "It can be rebuilt from s1");
  await expectRepair(lab, operator, BUILT_IN_DATA);
});

scenario(
  "RKE2 stand-in: its own snapshot and a saved token make a cluster of new hosts",
  SERIES,
  async ({ lab, operator }) => {
    const [s1, s2] = lab.masters;
    await manageOnce(lab, operator);
    await lab.etcdctl(["snapshot", "save", join(operator.folder, "etcd-snapshot-s1")]);
    const [token, shared] = [
      await s1.readFile(`${DATA}/server/token`),
      await s1.readFile(`${CONFIG}.d/10-cluster.yaml`),
    ];
    await Promise.all(lab.hosts.map((host) => host.wipe()));
    await s1.writeFile(`${CONFIG}.d/10-cluster.yaml`, shared);
    operator.declareAll();
    operator.edit((config) => (config["kubemend:restore"] = "etcd-snapshot-s1"));
    const setToken = (input: string) =>
      operator.run(["pulumi", "config", "set", "--secret", "kubemend:token"], { input });
    await setToken("another");
    await expectRefusal(operator, "it was not saved under the token in kubemend:token");
    await setToken(token);

    const { output } = await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectStarted(...lab.hosts);
    expect(await s2.readFile(`${DATA}/server/token`)).toBe(token);
    expect(await lab.host("a1").run("cat /etc/rancher/rke2/config.yaml")).toContain("only-for-agents");
    const state = (await operator.pulumi("stack", "export")).output;
    expect(output + state).not.toContain(token.trim().split(":").at(-1));
    operator.edit((config) => delete config["kubemend:restore"]);
  },
);

scenario("RKE2 stand-in: a full etcd and a dead webhook take one run", SERIES, async ({ lab, operator }) => {
  await manageOnce(lab, operator);
  await lab.powerOffAll();
  for (const name of ["s1", "s2"])
    await lab.host(name).writeFile(`${CONFIG}.d/30-quota.yaml`, `etcd-arg: [quota-backend-bytes=${QUOTA}]\n`);
  await lab.powerOnAll();
  await lab.waitUntilWorking();
  await expectStarted(...lab.hosts);
  await repairFullEtcdAndWebhook(lab, operator);
});

scenario(
  "RKE2 stand-in: it takes the snapshots of the schedule itself, and objects come back from one",
  SERIES,
  async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    await scheduleAndBringBack(lab, operator, "1m");
    expect((await statusOf(operator)).newestBackup.file).toContain(`${DATA}/server/db/snapshots/`);
    for (const server of lab.masters) expect(server.has("/etc/systemd/system/kubemend-backup.timer")).toBe(false);
  },
);
