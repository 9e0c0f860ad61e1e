import { expect } from "vitest";
import { BUILT_IN_DATA, writeData } from "../../support/checks.ts";
import { memberIds, nodeIds, savedByRuns } from "../../support/inspect.ts";
import {
  ANY_REPLACEMENT,
  expectBackends,
  expectForgotten,
  expectHostsFiles,
  expectRepair,
  expectSaid,
  manage,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario("one master moves, then one worker, and both keep who they are", { kind: "ha" }, async ({ lab, operator }) => {
  const data = await writeData(lab);
  const identities = () => Promise.all([memberIds(lab), nodeIds(lab)]);
  const before = await identities();
  await manage(operator, [lab.host("m1")]);

  for (const [name, address] of Object.entries({ m2: "198.18.1.42", w1: "198.18.1.61" })) {
    const host = lab.host(name);
    const old = host.address;
    await host.reboot(address);
    operator.declare(host);
    const preview = await operator.preview();
    expectSaid(preview, `address: ${old} => ${address}`);
    expect(preview.output).not.toMatch(ANY_REPLACEMENT);

    await expectRepair(lab, operator, data);
    await expectHostsFiles(lab);
    await expectForgotten(lab, [old]);
    expect(await savedByRuns([host], "files/**/hosts")).not.toEqual([]);
  }
  await expectBackends(lab, ["m1", "m2", "m3"]);
  expect(await identities()).toEqual(before);
});

scenario(
  "a lone master without an endpoint boots at another address, and its worker follows",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    await lab.powerOnAll({ m1: "198.18.3.7" });
    await operator.adopt(lab.hosts);
    expectSaid(await operator.preview(), "198.18.3.1 => 198.18.3.7", "API is down");

    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await lab.host("w1").readFile("/etc/kubernetes/kubelet.conf")).toContain("https://198.18.3.7:6443");
    await expectForgotten(lab, ["198.18.3.1"]);
  },
);
