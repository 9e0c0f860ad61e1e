import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { memberIds, savedByRuns } from "../../support/inspect.ts";
import {
  declareNextSubnet,
  expectInNextSubnet,
  inNextSubnet,
  startWorkload,
  whileWriting,
} from "../../support/live-move.ts";
import {
  about,
  expectFailure,
  expectRefusal,
  expectRepair,
  expectSaid,
  expectUntouched,
  manage,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const networkOf = (host: Host) => host.run("ip -4 -brief address | grep -v cni0; ip route | grep -v cni0; ip rule");

async function expectOldSubnetGone(lab: Lab) {
  for (const host of lab.nodes) {
    const certified = "for file in /etc/kubernetes/pki/{,etcd/}*.crt; do openssl x509 -text -in $file || true; done";
    const found = await host.run(`
      ip address; ip route show table all; ip rule; ${certified}
      grep -rs 198.18.1 /etc /root /run/systemd/network /var/lib/kubelet/*.env --exclude-dir=tmp || true`);
    expect.soft(found.match(/.*198\.18\.1\..*/g), host.name).toBeNull();
  }
}

scenario(
  "a working cluster moves to another subnet under a writing client, after refusals and a wrong gateway",
  { kind: "routed" },
  async ({ lab, operator, log }) => {
    const { nodes } = lab;
    const [m1, w1, w2] = ["m1", "w1", "w2"].map((name) => lab.host(name));
    const setNetwork = (name: string, network?: object) =>
      operator.edit((config) => (config["kubemend:nodes"][name].network = network));
    const [workload] = await Promise.all([startWorkload(lab), manage(operator, [m1])]);
    const before = [await workload(), await memberIds(lab)];
    declareNextSubnet(operator, {});

    const stranger = await lab.addHost("stranger", "198.18.2.99", { plain: true });
    const taken = ["198.18.2.21", "198.18.2.10"];
    for (const address of taken) await stranger.addAddress(address);
    // A lifetime is what marks an address as leased; this stands in for a DHCP server.
    const lease = (seconds: string) =>
      w2.run(`ip address change ${w2.address}/24 dev eth0 valid_lft ${seconds} preferred_lft ${seconds}`);
    await lease("3600");
    setNetwork("m2", { gateway: "198.18.3.254" });
    await expectUntouched(nodes, async () =>
      expectFailure(
        await operator.try.up(),
        about("w1", "another machine answers at 198.18.2.21"),
        "Another machine answers at 198.18.2.10",
        about("m2", "gateway 198.18.3.254 is outside 198.18.2.0/24"),
        about("w2", "comes from DHCP"),
        "4 problems to settle first. Nothing was changed",
      ),
    );
    for (const address of taken) await stranger.removeAddress(address);
    for (const address of taken) await lab.network.forget(address);
    await lease("forever");
    setNetwork("m2", undefined);

    // The stranger is in the right subnet, but routes nothing.
    await stranger.run("echo 0 >/proc/sys/net/ipv4/ip_forward");
    const settings = await Promise.all(nodes.map(networkOf));
    setNetwork("w1", { gateway: stranger.address });
    expectFailure(await operator.try.up(), about("w1", "a fresh login failed"), "Nothing was changed");
    expect.soft(await Promise.all(nodes.map(networkOf))).toEqual(settings);

    setNetwork("m1", { gateway: stranger.address });
    await operator.interruptUp(/m1: logging in afresh/);
    expect.soft(await networkOf(m1)).toContain(`default via ${stranger.address}`);
    await operator.pulumi("cancel", "--yes");
    const isBack = async () => !(await networkOf(m1)).includes("198.18.2.");
    await waitFor("m1 to go back by itself", isBack, { seconds: 40, pause: 1000 });
    expect.soft(await networkOf(m1)).toBe(settings[0]);
    await stranger.powerOff();
    setNetwork("m1", undefined);

    for (const worker of [w1, w2]) {
      await worker.addSpareInterface();
      setNetwork(worker.name, { interface: "eth1" });
    }
    const client = await whileWriting(lab, () => operator.up());
    log.line(JSON.stringify(client));
    expectInNextSubnet(lab);
    expect.soft(client.failed).toEqual([]);
    expect(client.writes).toBeGreaterThan(300);
    expect.soft([await workload(), await memberIds(lab)]).toEqual(before);
    await expectOldSubnetGone(lab);
    await Promise.all([expectWorking(lab, BUILT_IN_DATA), operator.expectSettled()]);
    for (const master of lab.masters) await master.run("systemctl is-active keepalived; test ! -e /run/kubemend-held");

    await lab.powerOffAll();
    await Promise.all(nodes.map((host) => host.powerOn()));
    await expectWorking(lab, BUILT_IN_DATA);
    await expectOldSubnetGone(lab);
    for (const worker of [w1, w2]) expect(await worker.run("ip address show eth1")).toContain(worker.address);
  },
);

scenario(
  "a move is previewed ahead and waits for the new addresses, then rolls although it is interrupted",
  { kind: "external" },
  async ({ lab, operator, log }) => {
    await manage(operator, [lab.host("m1")]);
    declareNextSubnet(operator);
    await expectUntouched(lab.hosts, async () => {
      expectSaid(
        await operator.preview(),
        "The cluster is healthy.",
        ...lab.hosts.map(({ address }) => `address: ${address} => ${inNextSubnet(address)}`),
        "/etc/systemd/system/etcd.service: 198.18.1.",
        "/etc/keepalived/keepalived.conf: 198.18.1.10 => 198.18.2.10",
      );
      expectFailure(await operator.try.up(), about("e1", "does not answer at 198.18.2.31 yet"), "Nothing was changed");
    });

    for (const host of lab.hosts) await host.addAddress(inNextSubnet(host.address));
    const client = await whileWriting(lab, async () => {
      await operator.interruptUp(/wait until its API server is ready[^]*m\d: change \d+ files/);
      await operator.pulumi("cancel", "--yes");
      await operator.up();
    });
    log.line(JSON.stringify(client));
    // A request that is at an etcd member when that restarts can fail, as the preview says.
    expect.soft(client.failed.length).toBeLessThan(client.writes / 50);
    expectInNextSubnet(lab);
    await Promise.all([expectWorking(lab, BUILT_IN_DATA), operator.expectSettled()]);
    for (const master of lab.masters) {
      expect(await master.run("systemctl is-active keepalived; ip address")).not.toContain("198.18.1.10/");
    }
  },
);

scenario(
  "a move is staged for the next boot, and one run after the boot finishes it",
  { kind: "routed" },
  async ({ lab, operator }) => {
    await operator.adopt(["m1"]);
    declareNextSubnet(operator, { atNextBoot: true });
    await expectRefusal(operator, "No host answers", "give each its previousAddress");
    operator.edit((config) => (config["kubemend:nodes"].m1.previousAddress = lab.host("m1").address));

    const settings = await Promise.all(lab.hosts.map(networkOf));
    expectSaid(await operator.up(), "takes effect at the next boot");
    expect.soft(await Promise.all(lab.hosts.map(networkOf))).toEqual(settings);
    expect(await savedByRuns(lab.masters, "etcd.db")).toHaveLength(1);
    await operator.expectSettled();

    await lab.powerOffAll();
    expectInNextSubnet(lab);
    await lab.powerOnAll();
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectOldSubnetGone(lab);
  },
);
