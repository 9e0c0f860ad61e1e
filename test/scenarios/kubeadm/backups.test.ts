import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { BUILT_IN_DATA, nameOfData, writeData } from "../../lab/data.ts";
import { waitFor } from "../../lab/wait.ts";
import {
  BACKUPS,
  backupsOn,
  nextBackup,
  scheduleAndBringBack,
  setKey,
  statusOf,
  temporariesOn,
} from "../../support/backups.ts";
import { expectData } from "../../support/checks.ts";
import { manageOnce } from "../../support/faults.ts";
import { fingerprint } from "../../support/fingerprint.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { Operator } from "../../support/operator.ts";
import { expectFailure, expectRefusal, expectRepair, expectSaid, markAbsent } from "../../support/outcomes.ts";
import { processesOf } from "../../support/processes.ts";
import { scenario } from "../../support/scenario.ts";
import { deleteShop, expectShop, ODDS_AND_ENDS, openShop, PASSWORD } from "../../support/shop.ts";
import { apply } from "../../support/webhook.ts";

const SERIES = { kind: "ha", series: "backups" };
const SHIP = 'mkdir -p /srv/shipped && cp -r "$KUBEMEND_BACKUP" /srv/shipped # with-a-secret';
const backupRisks = async (operator: Operator) =>
  (await statusOf(operator)).risks.filter(({ reason }) => /Backup/.test(reason));

scenario(
  "the timer takes backups, and a deleted namespace comes back from one while later writes stay",
  { ...SERIES, main: true },
  async ({ lab, operator }) => {
    const m2 = lab.host("m2");
    await operator.adopt(lab.hosts);
    expectSaid(await operator.kubemend("status"), "No backup of etcd was found");
    setKey(operator, "backups", { every: "1m", keep: 3 });
    await operator.run(["pulumi", "config", "set", "--secret", "--path", "kubemend:backups.ship"], { input: SHIP });
    const installed = await operator.up();
    const shop = await openShop(lab);
    const file = (await nextBackup(m2)).replace(BACKUPS, "/srv/shipped");
    await deleteShop(lab);
    const later = await writeData(lab);

    expect(await m2.run(`stat -c %a ${BACKUPS} ${BACKUPS}/*/etcd.db | sort -u`)).toBe("600\n700\n");
    expect(await m2.run(`tar -tzf ${dirname(file)}/files.tar.gz`)).toMatch(
      /enc\/encryption\.yaml[^]*pki\/ca\.key[^]*etcd\/ca\.key/,
    );
    await expect(m2.run(`grep -qaF ${PASSWORD} ${file}`)).rejects.toThrow("exited with 1");
    expectSaid(
      await operator.kubemend("inspect", file, "--host", "m2"),
      /shop +widgets.example.test +1/,
      "CA kubernetes",
      /Revision: +\d+/,
    );

    setKey(operator, "restoreObjects", { host: "m2", file, namespaces: ["shop"] });
    const processes = () => Promise.all(lab.hosts.map(async (host) => (await fingerprint(host)).processes));
    const before = await processes();
    const restored = await operator.run(["pulumi", "up", "--yes"]);
    expectSaid(
      restored,
      "deployment/shop/web",
      "widget.example.test/shop/blue",
      "persistentvolume/orders: it was retained",
      "the data of persistentvolumeclaim/shop/scratch: its volume scratch was deleted",
      /left to their controllers: .*pod\/shop\/web-/,
    );
    await expectShop(lab, shop);
    await expectData(lab, later, m2);
    expect(await processes()).toEqual(before);
    expect(await temporariesOn(lab.masters)).toBe("");

    // It is done once, and the timer's work is no change.
    await lab.kubectl(["-n=shop", "delete", "service/web"]);
    expectSaid(await operator.expectSettled(), "was carried out");
    const state = (await operator.pulumi("stack", "export")).output;
    expect(installed.output + restored.output + state).not.toMatch(
      new RegExp(`with-a-secret|${PASSWORD}|${btoa(PASSWORD)}`),
    );
    expect(JSON.parse((await operator.pulumi("stack", "output", "newestBackup", "--json")).output)).toMatchObject({
      ageHours: 0,
      file: expect.stringContaining(BACKUPS),
    });
    setKey(operator, "restoreObjects", undefined);
  },
);

scenario(
  "a backup that is of no use is refused, and a kill leaves no temporary server",
  SERIES,
  async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    const [kept, gone] = [nameOfData(await writeData(lab)), await writeData(lab)];
    await apply(lab, ...ODDS_AND_ENDS);
    await operator.kubemend("backup", "--output", "saved");
    const deleteOdds = ["delete", "-f", "-"];
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: ODDS_AND_ENDS });
    await lab.kubectl(deleteOdds, { input });
    await lab.kubectl(["delete", "configmap,secret", nameOfData(gone)]);
    await lab.kubectl(["patch", "configmap", kept, '-p={"data":{"token":"later"}}']);
    const whole = readFileSync(join(operator.folder, "saved"));
    writeFileSync(join(operator.folder, "cut"), whole.subarray(0, -5000));
    const from = (file: string, namespaces = "default") =>
      setKey(operator, "restoreObjects", {
        file,
        namespaces,
        objects: ["clusterroles/auditor", "apiservice/v1.odd.example.test"],
      });

    from("cut");
    await expectRefusal(operator, "No objects can be restored from cut: it is cut short");
    from("saved", "defualt");
    await expectRefusal(operator, "saved does not have", "namespace/defualt");
    from("saved");
    const stranger = operator.try;
    stranger.env.KUBEMEND_BACKUP_PASSPHRASE = "another";
    expectFailure(await stranger.preview(), "the passphrase is wrong");
    expectFailure(await stranger.kubemend("inspect", "saved"), "the passphrase is wrong");

    const preview = operator.try.preview();
    await waitFor("the temporary API server", async () => (await temporariesOn(lab.masters)).includes("kubemend-api"), {
      pause: 100,
    });
    processesOf(operator, "", (pid) => process.kill(Number(pid), "SIGKILL"));
    await preview;
    await waitFor("the temporary servers to go", async () => (await temporariesOn(lab.masters)) === "", {
      seconds: 20,
    });

    expectSaid(await operator.up(), "These exist, and stay as they are");
    expect((await lab.kubectl(["get", "-f", "-", "-o=name"], { input })).match(/.+/g)).toHaveLength(
      ODDS_AND_ENDS.length,
    );
    await lab.kubectl(deleteOdds, { input });
    await expectData(lab, gone, lab.host("m1"));
    expect(await lab.kubectl(["get", "configmap", kept, "-o=jsonpath={.data.token}"])).toBe("later");
    setKey(operator, "restoreObjects", undefined);

    await operator.kubemend("inspect", "saved", "--extract", "plain");
    await operator.run(["etcdutl", "snapshot", "restore", "plain/etcd.db", "--data-dir", "unpacked"]);
    const key = "/etc/kubernetes/pki/ca.key";
    expect(readFileSync(join(operator.folder, "plain/m1", key), "utf8")).toBe(await lab.host("m1").readFile(key));
  },
);

scenario(
  "the timer survives a move, reaches a replaced master, spares a full disk, and is removed",
  SERIES,
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    await manageOnce(lab, operator);
    setKey(operator, "backups", { every: "1m", keep: 2 });
    await operator.up();
    await moveEveryHost(lab);
    await m2.wipe();
    operator.declareAll();
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await m3.run(`mount -t tmpfs -o size=2m none ${BACKUPS}`);
    await Promise.all([m1, m2].map(nextBackup));
    await waitFor("m3's timer to fail", async () => (await m3.run(`ls ${BACKUPS}`)) === "error\n", { seconds: 90 });
    expect(await backupRisks(operator)).toMatchObject([
      { reason: "BackupFails", node: "m3", found: expect.stringContaining("MiB free") },
    ]);
    expect(await backupsOn(m1)).toHaveLength(2);

    setKey(operator, "backups", false);
    await operator.up();
    await operator.expectSettled();
    for (const master of lab.masters)
      expect(
        await master.run("systemctl list-timers --all --no-legend 'kubemend*'; find /etc/systemd -name 'kubemend*'"),
      ).toBe("");
    expect(await backupsOn(m1)).toHaveLength(2);
  },
);

scenario(
  "with external etcd, a master without one reads the backup, and a member that leaves loses its timer",
  { kind: "external" },
  async ({ lab, operator }) => {
    const [m1, m2, e1] = lab.members;
    await operator.adopt(lab.hosts);
    // Only m3 has room for the temporary servers.
    for (const host of [m1, m2])
      await host.run("mkdir -p /var/lib/kubemend/runs; mount -t tmpfs -o size=400m none /var/lib/kubemend/runs");
    await scheduleAndBringBack(lab, operator);

    markAbsent(operator, "e1");
    await operator.up();
    expect([m1, e1].map((host) => host.has("/etc/systemd/system/kubemend-backup.timer"))).toEqual([true, false]);
    expect(await backupsOn(e1)).toHaveLength(1);
  },
);

scenario(
  "on Kubernetes 1.17, objects come back from a scheduled backup",
  { kind: "old" },
  async ({ lab, operator }) => {
    await operator.adopt(lab.hosts);
    await scheduleAndBringBack(lab, operator);
  },
);
