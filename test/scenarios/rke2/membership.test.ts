import { expect } from "vitest";
import { CONFIG, DATA, REGISTRIES } from "../../lab/kinds/rke2/index.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { memberIds, nodeIds, savedByRuns } from "../../support/inspect.ts";
import { about, expectRefusal, expectRepair, expectSaid, markAbsent, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { clusterId, deleteServer, expectLogged, expectStarted, SERVER, settingsOf } from "./incidents.ts";

const masters = ["s1", "s2", "s3"];

scenario(
  "RKE2 stand-in: servers and agents come, go and are reinstalled",
  { kind: "rke2" },
  async ({ lab, operator, log }) => {
    const [s1, s2, a1] = lab.hosts;
    const id = await clusterId(lab, "s1");
    const password = (await s1.readFile(`${DATA}/server/token`)).trim().split(":").at(-1)!;
    const up = async (expected) => {
      const { output } = await operator.up();
      expect.soft(output).not.toMatch(new RegExp(`${password}|only-for-agents`));
      await expectWorking(lab, BUILT_IN_DATA, expected);
      return { output };
    };

    log.line("A server and an agent are added; the agent lacks RKE2 at first.");
    await operator.adopt(["s1"]);
    const [s3, a2] = [await lab.addHost("s3", "198.18.1.3"), await lab.addHost("a2", "198.18.1.22")];
    operator.declare(s3, SERVER);
    operator.declare(a2, { ...WORKER, labels: { rack: "b" } });
    await a2.run("mv /usr/local/bin/rke2 /root");
    await expectRefusal(operator, about("a2", "not installed. Install RKE2 v1.\\d+.\\d+\\+rke2r1"));
    await a2.run("mv /root/rke2 /usr/local/bin");
    const five = { masters, nodes: [...masters, "a1", "a2"] };
    await up(five);
    expect.soft(await settingsOf(a2)).not.toContain(password);
    expect.soft(await s3.readFile(REGISTRIES)).toBe(await s1.readFile(REGISTRIES));
    expect.soft(await lab.kubectl(["get", "nodes", "-l=rack=b", "-o=name"])).toBe("node/a2\n");

    log.line("The first server's data is emptied, and it founds a second cluster. An agent is reinstalled by hand.");
    // It gets the very same ids, so the real leader might overwrite it by itself if it could reach it.
    await s1.isolate();
    await s1.run(`rke2-killall.sh; rm -r ${DATA}/server/db; systemctl start --no-block rke2-server`);
    await a1.wipe();
    await a1.writeFile(CONFIG, `\uFEFFserver: https://${s2.address}:9345\r\ntoken: only-for-agents`);
    await a1.run("systemctl enable --now --no-block rke2-agent");
    await expectLogged(a1, "Node password rejected");
    await waitFor("the second cluster", () => lab.expectApiServerReady(s1));
    expect.soft(await lab.etcdctl(["member", "list"], { on: s1 })).not.toContain("s2-");
    operator.declare(a1);
    const isSetAside = async () => (await savedByRuns([s1], "etcd-set-aside.*")).length > 0;
    const [repair] = await Promise.all([up(five), waitFor("s1 to stop", isSetAside).then(() => s1.rejoin())]);
    expectSaid(repair, "s1 holds a second etcd cluster");

    log.line("A server is reinstalled, and then the server that the others name leaves, with an agent.");
    await s2.wipe();
    operator.declare(s2);
    markAbsent(operator, "s1", "a2");
    await expectRepair(lab, operator, BUILT_IN_DATA, { masters: ["s2", "s3"] });
    for (const host of [s2, s3, a1]) expect.soft(await settingsOf(host)).not.toContain(`//${s1.address}:`);
    await expectStarted(s2, s3, a1);
    for (const host of [s1, a2]) expect.soft(await host.run("pgrep -c 'kube|^etcd$' || true")).toBe("0\n");
    expect.soft(await clusterId(lab, "s2")).toBe(id);
    expect.soft(await operator.pulumi("stack", "export", "--show-secrets")).not.toMatchObject({
      output: expect.stringContaining(password),
    });
  },
);

scenario("RKE2 stand-in: the first server rejoins, and one moves", { kind: "rke2" }, async ({ lab, operator, log }) => {
  const [s1, s2] = lab.hosts;
  const id = await clusterId(lab, "s1");
  const config = await s1.readFile(CONFIG);
  await operator.adopt(["s1"]);
  await deleteServer(lab, s1, "s2");
  operator.declare(await lab.addHost("s3", "198.18.1.3"), SERVER);
  const expected = { masters, recreated: ["s1"] };
  await operator.up();
  await expectWorking(lab, BUILT_IN_DATA, expected);
  expect(await clusterId(lab, "s1")).toBe(id);
  expect(await s1.readFile(CONFIG)).toBe(config);
  const ids = [await memberIds(lab), await nodeIds(lab)];

  log.line("One server moves.");
  await s2.reboot("198.18.1.32");
  operator.declare(s2);
  await operator.up();
  await expectWorking(lab, BUILT_IN_DATA, expected);
  expect([await memberIds(lab), await nodeIds(lab)]).toEqual(ids);
});
