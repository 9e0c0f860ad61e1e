import { expectNoneLost, writeData, writeLoad } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectForgotten, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "on Kubernetes 1.17 a wiped master rejoins, and then every address changes",
  { kind: "old" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    await lab.host("m1").wipe();
    await operator.adopt(lab.hosts);
    await expectRepair(lab, operator, data);

    const load = await writeLoad(lab);
    const old = await moveEveryHost(lab);
    operator.declareAll();
    await expectRepair(lab, operator, data);
    await expectNoneLost(lab, load);
    await expectForgotten(lab, Object.values(old));
  },
);
