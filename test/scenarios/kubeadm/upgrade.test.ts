import { expect } from "vitest";
import { installCurrentRelease } from "../../lab/software.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { kubeadmUpgrade } from "../../support/upgrade.ts";

scenario(
  "after a replaced master and a move, kubeadm still upgrades, renews certificates and joins a node",
  { kind: "previous", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await moveEveryHost(lab);
    await m1.wipe();
    await operator.adopt(lab.hosts);
    await expectRepair(lab, operator, BUILT_IN_DATA);

    await kubeadmUpgrade(m1, "apply");
    for (const name of ["m2", "m3", "w1"]) await kubeadmUpgrade(lab.host(name), "node");
    for (const master of lab.masters) expect(await master.run("kubeadm certs renew all")).not.toContain("MISSING");
    // The components read their renewed certificates only when they start.
    await lab.powerOffAll();
    await lab.powerOnAll();
    await lab.waitUntilWorking();

    const w2 = await lab.addHost("w2", "198.18.2.22");
    const version = await installCurrentRelease(w2);
    const join = (await m1.run("kubeadm token create --print-join-command")).trim();
    await w2.run(`${join} --skip-phases=preflight`);

    await expectWorking(lab, BUILT_IN_DATA, { nodes: ["m1", "m2", "m3", "w1", "w2"] });
    for (const on of lab.masters) {
      expect(JSON.parse(await lab.kubectl(["get", "--raw=/version"], { on })).gitVersion).toBe(version);
    }
    await operator.adopt([m1]);
    await operator.up();
    await operator.expectSettled();
  },
);
