import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { expectBackends, expectHostsFiles, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "a rotation is killed while etcd's old addresses are redirected, and someone with no state finishes it",
  { kind: "ha", power: "off" },
  async ({ lab, operator, newOperator }) => {
    const [m1, m2, m3] = ["m1", "m2", "m3"].map((name) => lab.host(name));
    await lab.powerOnAll({ m1: m2.address, m2: m3.address, m3: m1.address });
    await operator.adopt(lab.hosts);
    const leftovers = () => m1.run("iptables-save | grep kubemend || true; ls /var/lib/kubemend | grep parked || true");
    await operator.interruptUp(/waiting for etcd/);
    expect(await leftovers()).toMatch(/redirect[^]*parked/);

    const colleague = newOperator();
    await colleague.adopt(lab.hosts);
    await expectRepair(lab, colleague, BUILT_IN_DATA);
    expect(await leftovers()).toBe("");
    await expectHostsFiles(lab);
    await expectBackends(lab, ["m1", "m2", "m3"]);
  },
);
