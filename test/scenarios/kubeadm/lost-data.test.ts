import { randomBytes } from "node:crypto";
import { cpSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { nameOfData, writeData } from "../../lab/data.ts";
import { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { backupsOn, nextBackup, setKey, takeOffer } from "../../support/backups.ts";
import { expectData, expectWorking } from "../../support/checks.ts";
import { manageOnce, MEMBER, whileOff } from "../../support/faults.ts";
import { withPeakMemory } from "../../support/memory.ts";
import { Operator } from "../../support/operator.ts";
import { acceptDataLoss, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const SERIES = { kind: "lone", series: "lost data" };
const TAKE = "sh /var/lib/kubemend/backup/take.sh now";

async function schedule(lab: Lab, operator: Operator) {
  await manageOnce(lab, operator);
  setKey(operator, "restore", undefined);
  setKey(operator, "backups", { every: "1m", keep: 3 });
  await operator.up();
}

scenario(
  "the only member's data is destroyed, and the cluster comes back from the newest sound backup",
  SERIES,
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await schedule(lab, operator);
    const saved = await writeData(lab);
    const sound = await nextBackup(m1);
    await m1.run(`sleep 1; ${TAKE}`);
    const cut = (await backupsOn(m1)).at(-1);
    await whileOff(m1, `truncate -s -4096 ${cut}; find ${MEMBER} -type f -exec shred -n 1 -s 1M {} +`);

    const source = await takeOffer(operator, /UTC, revision \d+: .*\(sound\)/, "corrupt or cut short");
    expect(source).toEqual({ host: "m1", file: sound });
    await acceptDataLoss(operator, /takes the cluster back to \d{4}-\d\d-\d\d \d\d:\d\d UTC, and/);
    await expectRepair(lab, operator, saved);
  },
);

scenario(
  "the only member starts over empty, and backups of that push out none of the cluster's",
  SERIES,
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await schedule(lab, operator);
    const saved = await writeData(lab);
    await m1.run(`systemctl stop kubemend-backup.timer; sleep 1; ${TAKE}`);
    const sound = (await backupsOn(m1)).at(-1);
    await whileOff(m1, `rm -r ${MEMBER}`);
    await waitFor("the empty cluster's API", () =>
      lab.etcdctl(["get", "/registry/namespaces/kube-system"]).then(Boolean),
    );
    await m1.run(`for _ in 1 2 3 4; do sleep 1; ${TAKE}; done`);

    expect(await takeOffer(operator, "etcd is new and empty")).toEqual({ host: "m1", file: sound });
    await acceptDataLoss(operator, "discards everything");
    await expectRepair(lab, operator, saved);
  },
);

scenario(
  "the only member's host is reinstalled, and the cluster comes back from a shipped backup",
  SERIES,
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await schedule(lab, operator);
    const saved = await writeData(lab);
    await m1.run(`sleep 1; ${TAKE}`);
    const shipped = join(operator.folder, "shipped");
    cpSync(join(m1.root, dirname((await backupsOn(m1)).at(-1)!)), shipped, { recursive: true });
    await m1.wipe();
    operator.declare(m1);
    await m1.run("tar -C / -xz", { input: readFileSync(join(shipped, "files.tar.gz")) });
    await waitFor("an empty etcd", () => lab.liveMember());

    setKey(operator, "restore", "shipped/etcd.db");
    await acceptDataLoss(operator, "discards everything");
    await expectRepair(lab, operator, saved);
    expect(await backupsOn(m1)).not.toEqual([]);
  },
);

scenario(
  "a database of 1 GB is backed up and restored by processes of less than 400 MB",
  { kind: "lone" },
  async ({ lab, operator, log }) => {
    const m1 = lab.host("m1");
    await manageOnce(lab, operator);
    // As many keys as a real one has, each of a usual size.
    const value = randomBytes(3000).toString("base64");
    for (let round = 0; round < 8; round++) {
      const batch = (number: number) =>
        [
          "",
          ...Array.from(
            { length: 100 },
            (_, at) => `put /registry/fillers/space-${number}/filler-${round}-${at} ${value}`,
          ),
          "",
          "",
          "",
        ].join("\n");
      for (let number = 0; number < 420; number += 4)
        await Promise.all(
          [0, 1, 2, 3].map((more) =>
            lab.etcdctl(["txn", "--interactive=false"], { on: m1, input: batch(number + more) }),
          ),
        );
      if (statSync(join(m1.root, MEMBER, "snap/db")).size > 1.05e9) break;
    }
    const data = await writeData(lab);
    const measured = async (what: string, action: () => Promise<unknown>) => {
      const { peak } = await withPeakMemory(operator, action, "node");
      log.line(`${what}: the largest process held ${Math.round(peak / 1e6)} MB`);
      expect.soft(peak, what).toBeLessThan(400e6);
    };

    await measured("backup", () => operator.kubemend("backup", "--output", "saved"));
    expect(statSync(join(operator.folder, "saved")).size).toBeGreaterThan(1e9);
    await measured("inspect", () => operator.kubemend("inspect", "saved", "--extract", "plain"));
    await lab.kubectl(["delete", "configmap,secret", nameOfData(data)]);
    setKey(operator, "restoreObjects", { file: "saved", namespaces: "default" });
    await measured("restoreObjects", () => operator.up());
    await expectData(lab, data, m1);

    setKey(operator, "restoreObjects", undefined);
    setKey(operator, "restore", "saved");
    await acceptDataLoss(operator, "discards everything");
    await measured("restore", () => operator.up());
    await expectWorking(lab, data);
  },
);
