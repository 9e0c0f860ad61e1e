import { expect } from "vitest";
import { addBareHost } from "../../lab/kinds/kubekey/bare.ts";
import { KUBE_VIP_MANIFEST, switchToExternalBalancer, switchToKubeVip } from "../../lab/kinds/kubekey/endpoints.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import {
  endpointAddressOn,
  expectHostsBlocks,
  expectNoFileNames,
  expectOwnKubeletFlags,
  expectSampleTrue,
  giveSample,
  SAMPLE,
} from "../../support/kubekey.ts";
import { expectBackends, expectRepair, markAbsent, MASTER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "with no balancer, KubeKey's endpoint leaves a first master that is gone, and follows the next when it moves",
  { kind: "kubekey-stacked" },
  async ({ lab, operator }) => {
    const [m1, w1] = [lab.host("m1"), lab.host("w1")];
    const expected = { masters: ["m2", "m3", "m4"] };
    giveSample(lab, operator);
    await operator.adoptFrom(SAMPLE);

    await m1.powerOff();
    markAbsent(operator, "m1");
    const m4 = await addBareHost(lab, "m4", "198.18.1.4");
    operator.declare(m4, { ...MASTER, ssh: { user: "root", privateKeyPath: lab.identity } });
    await expectRepair(lab, operator, BUILT_IN_DATA, expected);
    await expectHostsBlocks(lab);
    await expectOwnKubeletFlags(m4);
    expectSampleTrue(lab, operator);

    const dialled = await endpointAddressOn(w1);
    const successor = lab.masters.find(({ address }) => address === dialled)!;
    await successor.reboot("198.18.1.32");
    operator.declare(successor);
    await expectRepair(lab, operator, BUILT_IN_DATA, expected);
    await expectHostsBlocks(lab);
    await expectNoFileNames(lab, [dialled]);
    expectSampleTrue(lab, operator);
  },
);

scenario(
  "behind an external balancer and then a stand-in for kube-vip, KubeKey's endpoint moves as masters move, join and leave",
  { kind: "kubekey-stacked" },
  async ({ lab, operator }) => {
    const balancer = await switchToExternalBalancer(lab, "198.18.1.10");
    await operator.adopt(lab.hosts);

    await Promise.all([balancer.reboot("198.18.1.11"), lab.host("m2").reboot("198.18.1.32")]);
    for (const name of ["lb", "m2"]) operator.declare(name);
    operator.declare(await addBareHost(lab, "m4", "198.18.1.4"), MASTER);
    markAbsent(operator, "m3");
    await expectRepair(lab, operator, BUILT_IN_DATA, { masters: ["m1", "m2", "m4"] });
    await expectBackends(lab, ["m1", "m2", "m4"]);
    await expectHostsBlocks(lab, balancer.address);
    await expectNoFileNames(lab, ["198.18.1.10", "198.18.1.2"]);

    const [oldVip, newVip] = ["198.18.1.100", "198.18.1.101"];
    await switchToKubeVip(lab, oldVip);
    await balancer.powerOff();
    await lab.host("m4").reboot("198.18.1.34");
    operator.declare("m4");
    operator.declare(await addBareHost(lab, "m5", "198.18.1.5"), MASTER);
    markAbsent(operator, "m1");
    operator.edit((config) => {
      delete config["kubemend:nodes"].lb;
      config["kubemend:moved"] = { [oldVip]: newVip };
    });
    await expectRepair(lab, operator, BUILT_IN_DATA, { masters: ["m2", "m4", "m5"] });
    await expectHostsBlocks(lab, newVip);
    await expectNoFileNames(lab, [oldVip, "198.18.1.4"]);
    for (const master of lab.masters) {
      expect.soft(await master.readFile(KUBE_VIP_MANIFEST)).toContain(newVip);
      await master.run("pgrep -x keepalived");
    }
    expect.soft(lab.host("m1").has(KUBE_VIP_MANIFEST)).toBe(false);
    const running = lab.hosts.filter(({ isOn }) => isOn);
    const held = (await Promise.all(running.map((host) => host.run("ip -o address")))).join("");
    expect.soft(held.match(/198\.18\.1\.10[01]\b/g)).toEqual([newVip]);
  },
);
