import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect } from "vitest";
import { nameOfData } from "../../lab/data.ts";
import type { Lab } from "../../lab/lab.ts";
import { expectData, writeData } from "../../support/checks.ts";
import { revision, savedByRuns } from "../../support/inspect.ts";
import type { Operator } from "../../support/operator.ts";
import { acceptDataLoss, expectRepair } from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

// Far more than the cluster writes during a scenario.
const BUMP = 100_000;

const expectGone = async (lab: Lab, data: string) =>
  expect(await lab.kubectl(["get", "configmaps", "-o=name"])).not.toContain(nameOfData(data));

/** Restores over a cluster that still has data, and expects `data` afterwards. */
async function restoreOver(lab: Lab, operator: Operator, source: object, data: string) {
  const before = await revision(lab);
  operator.edit((config) => (config["kubemend:restore"] = source));
  await acceptDataLoss(operator, "discards everything");
  await expectRepair(lab, operator, data);
  expect(await revision(lab)).toBeGreaterThan(before + BUMP);
}

scenario(
  "a local snapshot is restored to three masters once, and later writes survive the next up",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const saved = await writeData(lab);
    await lab.etcdctl(["snapshot", "save", join(operator.folder, "saved.db")]);
    const unsaved = await writeData(lab);
    await operator.adopt(["m1"]);

    await restoreOver(lab, operator, { file: "saved.db" }, saved);
    await expectGone(lab, unsaved);

    const later = await writeData(lab);
    await operator.up();
    await expectData(lab, later, lab.host("m1"));
  },
);

scenario(
  "a snapshot on a host is restored, and the backup of that run undoes it",
  { kind: "lone", main: true },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const saved = await writeData(lab);
    await lab.etcdctl(["snapshot", "save", join(m1.root, "root/saved.db")]);
    const unsaved = await writeData(lab);
    await operator.adopt([m1]);

    await restoreOver(lab, operator, { host: "m1", file: "/root/saved.db" }, saved);
    await expectGone(lab, unsaved);

    const [backup] = await savedByRuns([m1], "etcd.db");
    await restoreOver(lab, operator, { run: basename(dirname(backup)) }, unsaved);
  },
);

scenario(
  "all masters are wiped, an encrypted backup brings them back, and the worker reconnects",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    await operator.adopt(["m1"]);
    await operator.kubemend("backup", "--stack", STACK, "--output", "cluster.backup");
    const backup = readFileSync(join(operator.folder, "cluster.backup"));
    for (const clear of ["PRIVATE KEY", "/registry/"]) expect(backup.includes(clear), clear).toBe(false);
    const before = await revision(lab);

    await Promise.all(lab.masters.map((master) => master.wipe()));
    operator.declareAll();
    operator.edit((config) => (config["kubemend:restore"] = { file: "cluster.backup" }));
    await expectRepair(lab, operator, data);
    expect(await revision(lab)).toBeGreaterThan(before + BUMP);
  },
);
