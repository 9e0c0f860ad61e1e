import { expect } from "vitest";
import { DATA } from "../../lab/kinds/rke2/index.ts";
import { BUILT_IN_DATA, expectWorking, writeData } from "../../support/checks.ts";
import { nameOfData } from "../../lab/data.ts";
import { acceptDataLoss, expectRepair, expectSaid, markAbsent } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { expectStarted } from "./incidents.ts";

const SNAPSHOT = `${DATA}/server/db/snapshots/on-demand`;

scenario(
  "RKE2 stand-in: its reset mends a lost quorum and restores snapshots",
  { kind: "rke2" },
  async ({ lab, operator, log }) => {
    const [s1, s2, a1] = lab.hosts;
    await operator.adopt(["s1"]);
    await operator.kubemend("backup", "--output", "all.kubemend-backup");
    await s2.run(`mkdir ${DATA}/server/db/snapshots`);
    await lab.etcdctl(["snapshot", "save", s2.root + SNAPSHOT], { on: s2 });
    const later = await writeData(lab);

    log.line("One of two servers is gone for good.");
    await s1.powerOff();
    markAbsent(operator, "s1");
    await acceptDataLoss(operator, "It can be rebuilt from s2");
    await operator.up();
    await expectWorking(lab, later, { masters: ["s2"] });

    log.line("It returns after all, with its old data, and a snapshot is restored.");
    await s1.powerOn();
    operator.edit((config) => {
      delete config["kubemend:nodes"].s1.state;
      config["kubemend:restore"] = { host: "s2", file: SNAPSHOT };
    });
    await acceptDataLoss(operator, "discards everything");
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "takes etcd's revision back");
    expect.soft(await lab.kubectl(["get", "configmaps"])).not.toContain(nameOfData(later));
    expect.soft(await s2.run(`ls -d ${SNAPSHOT} ${DATA}/server/db/etcd-old-*/member/wal | wc -l`)).toBe("2\n");

    log.line("Every server is reinstalled.");
    await Promise.all([s1.wipe(), s2.wipe()]);
    operator.declareAll();
    operator.edit((config) => (config["kubemend:restore"] = { file: "all.kubemend-backup" }));
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectStarted(s1, s2, a1);
  },
);
