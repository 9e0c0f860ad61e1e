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

    for (const master of lab.masters) {
      // Only the master that ran `init` ever has a super-admin.conf.
      expect(await master.run("kubeadm certs renew all")).not.toMatch(/MISSING(?!.*super-admin)/);
    }
    // Each master takes three minutes, so only the one that kubemend set up is upgraded.
    await kubeadmUpgrade(m1, "apply");
    await kubeadmUpgrade(lab.host("w1"), "node");

    const w2 = await lab.addHost("w2", "198.18.2.22");
    const version = await installCurrentRelease(w2);
    const join = (await m1.run("kubeadm token create --print-join-command")).trim();
    await w2.run(`${join} --skip-phases=preflight`);

    await expectWorking(lab, BUILT_IN_DATA, { nodes: ["m1", "m2", "m3", "w1", "w2"] });
    expect(JSON.parse(await lab.kubectl(["get", "--raw=/version"], { on: m1 })).gitVersion).toBe(version);
    await operator.adopt([m1]);
    expect(operator.config["kubemend:nodes"].w2.roles).toEqual(["worker"]);
  },
);
