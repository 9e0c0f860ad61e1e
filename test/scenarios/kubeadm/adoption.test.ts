import { expect } from "vitest";
import { expectWorking, writeData } from "../../support/checks.ts";
import { expectSaid, expectUntouched } from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "a healthy cluster is adopted through one master by a sudo user, and nothing on it changes",
  { kind: "ha", main: true },
  async ({ lab, operator }) => {
    const data = await writeData(lab);

    await expectUntouched(lab.hosts, async () => {
      await operator.adopt([`ops@${lab.host("m2").address}`]);
      expectSaid(await operator.kubemend("status", "--stack", STACK), /m1\s+198\.18\.1\.1\s/, /w1\s+198\.18\.1\.21\s/);
      await operator.preview();
    });
    const nodes = operator.config["kubemend:nodes"];
    expect(operator.config["kubemend:ssh"].user).toBe("ops");
    expect(Object.keys(nodes).sort()).toEqual(["lb", "m1", "m2", "m3", "w1"]);
    for (const host of lab.hosts)
      expect(nodes[host.name]).toMatchObject({ address: host.address, hostKey: host.hostKey() });
    expect(nodes.m1.roles).toEqual(expect.arrayContaining(["etcd", "control-plane"]));
    expect(nodes.w1.roles).toEqual(["worker"]);
    expect(nodes.lb.roles ?? []).toEqual([]);

    await expectUntouched(lab.hosts, () => operator.up(), { except: "kubemend" });
    await expectUntouched(lab.hosts, async () => {
      await operator.expectSettled();
      expectSaid(await operator.pulumi("destroy", "--yes", "--skip-preview"), "has only forgotten");
    });
    await expectWorking(lab, data);
  },
);
