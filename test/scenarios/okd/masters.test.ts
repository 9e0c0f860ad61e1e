import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import { BUILT_IN_DATA, expectMembers } from "../../support/checks.ts";
import { memberIds, savedByRuns } from "../../support/inspect.ts";
import { adoptOkd, forgetNames, inventoryGroups, LB, M1, M2, M3, W1 } from "../../support/okd.ts";
import { expectRepair, expectSaid, markAbsent, MASTER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const dialledBy = async (master: Host) =>
  (await master.readFile("/etc/origin/master/master-config.yaml")).match(/[\w.]+(?=:2379)/g);

scenario(
  "OKD stand-in: two masters join, and then a wiped one rejoins while another leaves",
  { kind: "okd" },
  async ({ lab, operator }) => {
    await adoptOkd(lab, operator);
    const m2 = await forgetNames(await lab.addHost(M2, "198.18.1.2"));
    const m3 = await forgetNames(await lab.addHost(M3, "198.18.1.3"));
    for (const host of [m2, m3]) operator.declare(host, MASTER);
    await operator.up();
    await expectMembers(lab, [lab.host(M1), m2, m3]);
    const all = [M1, M2, M3];
    expect.soft(await inventoryGroups(lab)).toEqual({ masters: all, etcd: all, lb: [LB], nodes: [M1, W1, M2, M3] });

    const before = await memberIds(lab);
    await m2.wipe();
    operator.declare(await forgetNames(m2));
    markAbsent(operator, M3);
    expectSaid(
      await expectRepair(lab, operator, BUILT_IN_DATA, { masters: [M1, M2] }),
      /remove the dead etcd member m2[^]*openshift-master\/scaleup.yml[^]*openshift-etcd\/scaleup.yml[^]*uninstall.yml/,
    );
    expect.soft((await memberIds(lab)).filter((id) => before.includes(id))).toHaveLength(1);
    expect
      .soft(await inventoryGroups(lab))
      .toEqual({ masters: [M1, M2], etcd: [M1, M2], lb: [LB], nodes: [M1, W1, M2] });
    for (const master of [lab.host(M1), m2]) expect(await dialledBy(master)).toEqual([M1, M2]);
    expect
      .soft((await lab.host(LB).readFile("/etc/haproxy/haproxy.cfg")).match(/[\d.]+(?=:8443 check)/g))
      .toEqual(["198.18.1.1", "198.18.1.2"]);
    expect.soft(m3.has("/etc/origin")).toBe(false);
    expect.soft(await savedByRuns([m3], "etcd-set-aside.*/member/snap/db")).toHaveLength(1);
    await operator.kubemend("backup");
  },
);
