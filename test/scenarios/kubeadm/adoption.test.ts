import { expect } from "vitest";
import { LEDGER_FILE } from "../../../provider/formats/ledger.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectWorking, writeData } from "../../support/checks.ts";
import { causesIn, jsonIn } from "../../support/diagnosis.ts";
import { whileOff } from "../../support/faults.ts";
import { expectSaid, expectUntouched, manage } from "../../support/outcomes.ts";
import { STACK } from "../../support/project.ts";
import { scenario } from "../../support/scenario.ts";

async function stopApiServer(host) {
  await host.run("mv /etc/kubernetes/manifests/kube-apiserver.yaml /root");
  await waitFor(`${host.name}'s API server to end`, async () => (await host.run("ss -Hltn sport = :6443")) === "");
}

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

scenario(
  "the only ready API server is on a second etcd cluster, and `adopt` and `check` say that their list may lack workers",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = lab.masters;
    await Promise.all([m2, m3].map(stopApiServer));
    await whileOff(m1, "rm -r /var/lib/etcd/member");
    await m1.isolate();
    await waitFor("m1's API server", () => lab.kubectl(["get", "--raw", "/readyz"], { on: m1 }));

    expectSaid(await operator.adopt([m2]), "workers and balancers are listed only if you gave them");
    expect(Object.keys(operator.config["kubemend:nodes"]).sort()).toEqual(["m1", "m2", "m3"]);

    const checked = await operator.check([m2]);
    expectSaid(checked, "m1 holds a second etcd cluster", "workers and balancers are listed only if you gave them");
    expect(checked.output).not.toContain("have the same data");
    expect(checked.code, checked.output).toBe(1);
  },
);

scenario(
  "given only a first master that started over, `check` and `adopt` find the real cluster behind the balancer",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await whileOff(m1, "rm -r /var/lib/etcd/member");
    await m1.isolate();
    await waitFor("m1's API server", () => lab.kubectl(["get", "--raw", "/readyz"], { on: m1 }));

    const checked = await operator.check([m1], "--json");
    expect(causesIn(jsonIn(checked)), checked.output).toContain("SplitBrain m1");
    expect(checked.output).not.toContain("AddonMissing");
    await operator.adopt([m1]);
    const nodes = operator.config["kubemend:nodes"];
    expect(Object.keys(nodes).sort()).toEqual(["lb", "m1", "m2", "m3", "w1"]);
    expect(nodes.m1.roles).toEqual(nodes.m2.roles);
  },
);

scenario(
  "a worker's ledger, though the newest, adds no node to an adopted stack",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, w1] = [lab.host("m1"), lab.host("w1")];
    await manage(operator, lab.hosts);
    const ledger = JSON.parse(await m1.readFile(LEDGER_FILE));
    const nodes = { ...ledger.nodes, stray: { ...ledger.nodes.w1, address: "198.18.1.99" } };
    await w1.writeFile(LEDGER_FILE, JSON.stringify({ ...ledger, serial: ledger.serial + 1, nodes }));
    // Only without an API does the ledger name the nodes.
    await Promise.all(lab.masters.map(stopApiServer));
    operator.edit((config) => delete config["kubemend:nodes"]);

    await operator.adopt([m1, w1]);
    expect(Object.keys(operator.config["kubemend:nodes"]).sort()).toEqual(["lb", "m1", "m2", "m3", "w1"]);
  },
);
