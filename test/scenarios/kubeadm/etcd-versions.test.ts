import { describe, expect } from "vitest";
import { ETCD_3_5, ETCD_3_7 } from "../../lab/etcd-versions.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectNoneLost, writeLoad } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { memberIds, revision, savedByRuns } from "../../support/inspect.ts";
import { acceptDataLoss, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

// kubeadm joined m2 and m3 as learners.
describe.each([
  ["etcd-3.5", ETCD_3_5],
  ["etcd-3.7", ETCD_3_7],
])("%s", (kind, version) => {
  const options = { kind, series: kind };

  scenario(
    `on etcd ${version}, every address changes twice, and all members stay`,
    options,
    async ({ lab, newOperator }) => {
      expect(await lab.etcdctl(["endpoint", "status"])).toContain(version);
      const operator = newOperator();
      const before = await memberIds(lab);
      for (let move = 0; move < 2; move++) {
        const load = await writeLoad(lab);
        await moveEveryHost(lab);
        await operator.adopt(lab.hosts);
        await expectRepair(lab, operator, BUILT_IN_DATA);
        await expectNoneLost(lab, load);
        expect(await memberIds(lab)).toEqual(before);
      }
      expect(await savedByRuns(lab.masters, "etcd-set-aside.*")).toEqual([]);
    },
  );

  scenario(`on etcd ${version}, the founding master is wiped, and rejoins`, options, async ({ lab, newOperator }) => {
    const operator = newOperator();
    await lab.host("m1").wipe();
    await operator.adopt(lab.hosts);
    await expectRepair(lab, operator, BUILT_IN_DATA);
  });

  scenario(
    `on etcd ${version}, a rebuild after a crash under load loses no write`,
    options,
    async ({ lab, newOperator }) => {
      const operator = newOperator();
      const before = await revision(lab);
      // A write is acknowledged once two members have it, so with m1 off the survivor has them all.
      await lab.host("m1").powerOff();
      await waitFor("etcd without m1", () => lab.etcdctl(["put", "/load/ready", "yes"]));
      const load = await writeLoad(lab);
      await lab.powerOffAll();
      await Promise.all(["m1", "m2"].map((name) => lab.host(name).wipe()));
      await lab.powerOnAll();
      await operator.adopt(lab.hosts);
      await acceptDataLoss(operator, "lost its quorum for good", "rebuilt from m3");
      await expectRepair(lab, operator, BUILT_IN_DATA);
      await expectNoneLost(lab, load);
      expect(await revision(lab)).toBeGreaterThan(before + 1_000_000_000);
    },
  );
});
