import { appendFileSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { BUILT_IN_DATA, expectNoneLost, expectWorking, writeData, writeLoad } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { memberIds, nodeIds } from "../../support/inspect.ts";
import {
  ANY_REPLACEMENT,
  expectBackends,
  expectFailure,
  expectForgotten,
  expectHostsFiles,
  expectRepair,
  expectSaid,
  manage,
  replacementOf,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const MASTERS = ["m1", "m2", "m3"];

scenario(
  "every address changes under a write load, the stack shows each move, and no write is lost",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    const identities = () => Promise.all([memberIds(lab), nodeIds(lab)]);
    const before = await identities();
    await manage(operator, [lab.host("m1")]);
    appendFileSync(operator.stackFile, "# The owner's note.\n");

    const load = await writeLoad(lab);
    const old = await moveEveryHost(lab);
    await operator.adopt(lab.hosts);
    expect(readFileSync(operator.stackFile, "utf8")).toContain("# The owner's note.");
    const preview = await operator.preview();
    expectSaid(
      preview,
      "etcd has no quorum",
      ...lab.hosts.map((host) => `address: ${old[host.name]} => ${host.address}`),
    );
    expect(preview.output).not.toMatch(ANY_REPLACEMENT);

    await expectRepair(lab, operator, data);
    await expectNoneLost(lab, load);
    expect(await identities()).toEqual(before);
    await expectBackends(lab, MASTERS);
    await expectHostsFiles(lab);
    await expectForgotten(lab, Object.values(old));

    await lab.powerOffAll();
    await lab.powerOnAll();
    await expectWorking(lab, data);
  },
);

scenario(
  "with no stack, every address changes and a master is wiped, and one run repairs both",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    const load = await writeLoad(lab);
    const old = await moveEveryHost(lab);
    await lab.host("m1").wipe();

    await operator.adopt(lab.hosts);
    expectSaid(await operator.preview(), "m1 is blank", `${old.lb} => ${lab.host("lb").address}`);
    await expectRepair(lab, operator, data);
    await expectNoneLost(lab, load);
    await expectBackends(lab, MASTERS);
    await expectHostsFiles(lab);
    await expectForgotten(lab, Object.values(old));
  },
);

scenario(
  "the masters rotate their addresses, then two swap while the third is wiped",
  { kind: "ha", power: "off" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = MASTERS.map((name) => lab.host(name));
    await lab.powerOnAll({ m1: m2.address, m2: m3.address, m3: m1.address });
    await operator.adopt(lab.hosts);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectHostsFiles(lab);

    const load = await writeLoad(lab);
    await lab.powerOffAll();
    await lab.powerOnAll({ m1: m2.address, m2: m1.address });
    await m3.wipe();
    expectFailure(await operator.try.preview(), "has the host key of m1", "has the host key of m2");
    operator.declareAll();
    const preview = await operator.preview();
    expectSaid(preview, `address: ${m2.address} => ${m1.address}`, replacementOf("EtcdMember", "m3"));
    expect(preview.output).not.toMatch(replacementOf("EtcdMember", "m1"));

    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectNoneLost(lab, load);
    await expectBackends(lab, MASTERS);
    await expectHostsFiles(lab);
  },
);

scenario(
  "a worker that is off does not block the move of the masters, and catches up later",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const w1 = lab.host("w1");
    const data = await writeData(lab);
    await manage(operator, [lab.host("m1")]);
    await moveEveryHost(lab);
    await w1.powerOff();
    operator.declareAll();

    expectSaid(await operator.up(), /w1.*pending/);
    for (const master of lab.masters) await lab.expectApiServerReady(master);
    expectFailure(await operator.try.expectSettled(), "w1 does not answer");

    await w1.powerOn();
    await expectRepair(lab, operator, data);
    await expectHostsFiles(lab);
  },
);
