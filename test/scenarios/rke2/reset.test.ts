import { expect } from "vitest";
import { DATA } from "../../lab/kinds/rke2/index.ts";
import { BUILT_IN_DATA, expectWorking, writeData } from "../../support/checks.ts";
import { nameOfData } from "../../lab/data.ts";
import { revision, savedByRuns } from "../../support/inspect.ts";
import { expectNoneLost, writeLoad } from "../../support/load.ts";
import { acceptDataLoss, expectRepair, markAbsent } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { clusterId, expectStarted } from "./incidents.ts";

const ETCD = `${DATA}/server/db/etcd`;
const SNAPSHOT = `${DATA}/server/db/snapshots/on-demand`;

scenario(
  "RKE2 stand-in: its reset mends a lost quorum and restores snapshots, and neither takes the revision back",
  { kind: "rke2" },
  async ({ lab, operator, log }) => {
    const [s1, s2, a1] = lab.hosts;
    await operator.adopt(["s1"]);
    await operator.kubemend("backup", "--output", "all.kubemend-backup");
    await s2.run(`mkdir ${DATA}/server/db/snapshots`);
    await lab.etcdctl(["snapshot", "save", s2.root + SNAPSHOT], { on: s2 });
    const later = await writeData(lab);

    const ids = [await clusterId(lab, "s2")];
    const expectBeyond = async (seen: number) => {
      expect.soft(await revision(lab)).toBeGreaterThan(seen + 1_000_000);
      await expect.soft(lab.etcdctl(["get", "health", `--rev=${seen}`])).rejects.toThrow("has been compacted");
      const id = await clusterId(lab, "s2");
      expect.soft(ids).not.toContain(id);
      ids.push(id);
      return revision(lab);
    };

    log.line("The power fails under load, and one of two servers is gone for good. The other's etcd has its own disk.");
    const load = await writeLoad(lab);
    let seen = await revision(lab);
    await Promise.all([s1.powerOff(), s2.powerOff()]);
    await s2.powerOn();
    await s2.run(`mount --bind ${ETCD} ${ETCD}`);
    markAbsent(operator, "s1");
    await acceptDataLoss(operator, "It can be rebuilt from s2");
    await operator.up();
    await expectWorking(lab, later, { masters: ["s2"] });
    log.line(`${await expectNoneLost(lab, load)} acknowledged writes are there.`);
    seen = await expectBeyond(seen);

    log.line("It returns after all, with its old data, and a snapshot is restored.");
    await s1.powerOn();
    operator.edit((config) => {
      delete config["kubemend:nodes"].s1.state;
      config["kubemend:restore"] = { host: "s2", file: SNAPSHOT };
    });
    await acceptDataLoss(operator, "discards everything");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    seen = await expectBeyond(seen);
    expect.soft(await lab.kubectl(["get", "configmaps"])).not.toContain(nameOfData(later));
    expect
      .soft(await s2.run(`ls ${SNAPSHOT}; mountpoint -q ${ETCD}; ls ${DATA}/server/db`))
      .toBe(`${SNAPSHOT}\netcd\nsnapshots\n`);
    expect.soft(await savedByRuns([s2], "etcd-set-aside.*/member/wal")).toHaveLength(2);

    log.line("Every server is reinstalled, with the token in the unit's environment alone.");
    const token = await s1.readFile(`${DATA}/server/token`);
    await Promise.all([s1.wipe(), s2.wipe()]);
    for (const host of [s1, s2])
      await host.writeFile("/usr/local/lib/systemd/system/rke2-server.env", `RKE2_TOKEN=${token}`);
    operator.declareAll();
    operator.edit((config) => (config["kubemend:restore"] = { file: "all.kubemend-backup" }));
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectBeyond(seen);
    await expectStarted(s1, s2, a1);
  },
);
