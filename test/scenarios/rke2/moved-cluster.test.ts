import { expect } from "vitest";
import { CONFIG } from "../../lab/kinds/rke2/index.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { memberIds } from "../../support/inspect.ts";
import { expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { expectStarted, settingsOf } from "./incidents.ts";

scenario("RKE2 stand-in: every host moves, and the servers swap", { kind: "rke2" }, async ({ lab, operator }) => {
  const [s1, s2, a1] = lab.hosts;
  const ids = await memberIds(lab);
  await lab.powerOffAll();
  await lab.powerOnAll({ s1: s2.address, s2: s1.address, a1: "198.18.2.21" });
  await operator.adopt(lab.hosts);
  await expectRepair(lab, operator, BUILT_IN_DATA);

  await expectStarted(s1, s2, a1);
  expect(await memberIds(lab)).toEqual(ids);
  expect(await settingsOf(a1)).toContain("server: https://198.18.1.2:9345");
  expect(await s2.readFile(CONFIG)).toMatch(
    /^server: https:\/\/198.18.1.2:9345 # the first\n.*\nnode-ip: "198.18.1.1"\n$/,
  );
});
