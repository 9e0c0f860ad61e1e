import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, writeData } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import {
  acceptDataLoss,
  expectBackends,
  expectRepair,
  expectSaid,
  markAbsent,
  MASTER,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "two of three masters are wiped as every address changes, and with consent the survivor rebuilds the cluster",
  { kind: "ha", power: "off", main: true },
  async ({ lab, operator }) => {
    await moveEveryHost(lab);
    await Promise.all(["m1", "m2"].map((name) => lab.host(name).wipe()));
    await operator.adopt(lab.hosts);

    await acceptDataLoss(operator, "lost its quorum for good", "rebuilt from m3");
    await expectRepair(lab, operator, BUILT_IN_DATA);
  },
);

scenario(
  "three of five masters are given up, the most advanced survivor wins, and they rejoin when they return with old data",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await operator.adopt([m1]);
    for (const number of [4, 5]) operator.declare(await lab.addHost(`m${number}`, `198.18.1.${number}`), MASTER);
    await operator.up();

    // m1 never sees this data, so it survives only if m2 is chosen.
    await m1.powerOff();
    const data = await waitFor("a write without m1", () => writeData(lab));
    const lost = ["m3", "m4", "m5"];
    await lab.powerOffAll();
    await Promise.all(lab.hosts.filter(({ name }) => !lost.includes(name)).map((host) => host.powerOn()));
    markAbsent(operator, ...lost);
    await acceptDataLoss(operator, "rebuilt from m2");
    await expectRepair(lab, operator, data, { masters: ["m1", "m2"] });
    const later = await writeData(lab);

    // Among themselves, the three have a quorum of the old cluster.
    await lab.powerOnAll();
    for (const name of lost) operator.declare(name, { state: "present" });
    expectSaid(await operator.preview(), ...lost.map((name) => `${name} holds a second etcd cluster`));
    const masters = ["m1", "m2", ...lost];
    await expectRepair(lab, operator, later, { masters, recreated: lost });
    await expectBackends(lab, masters);
  },
);
