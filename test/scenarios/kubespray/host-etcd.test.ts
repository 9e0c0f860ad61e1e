import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import type { Host } from "../../lab/host.ts";
import { forgetOtherHosts } from "../../lab/kinds/kubekey/node.ts";
import { inNextSubnet, moveEveryHost } from "../../support/incidents.ts";
import {
  adoptInventory,
  asItIs,
  expectProxies,
  expectStoredEndpoint,
  FOLDER,
  inventoryText,
  membersByName,
} from "../../support/kubespray.ts";
import {
  about,
  expectForgotten,
  expectRefusal,
  expectRepair,
  expectSaid,
  markAbsent,
  MASTER,
  WORKER,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const SERIES = { kind: "kubespray", series: "kubespray" };

/** Takes back what the lab does for every host and an OS installer does not. */
const asInstalled = (host: Host) => forgetOtherHosts(host).then(() => host.run("sysctl -w net.ipv4.ip_forward=0"));

scenario("Kubespray's first master is wiped, and returns from a bare OS", SERIES, async ({ lab, operator }) => {
  const [m1, m2, m3] = lab.masters;
  await m1.wipe();
  await asInstalled(m1);
  await adoptInventory(lab, operator, "inventory.ini");
  expect(operator.config["kubemend:inventory"]).toBe(`${FOLDER}/inventory.ini`);
  const before = inventoryText(operator);

  expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "fact cache", "--flush-cache");
  await expectProxies(lab, "nginx");
  await expectStoredEndpoint(lab, m1);
  expect(await membersByName(lab)).toEqual({ etcd1: m1.address, etcd2: m2.address, etcd3: m3.address });
  // Without config.yaml, the playbooks would reset it.
  await m1.run(`
    [ -s /var/lib/kubelet/config.yaml ] && [ -s /etc/kubernetes/pki/ca.key ]
    grep -qF -e '--hostname-override=m1"' /etc/kubernetes/kubelet.env
    grep -qF 'address: "${m1.address}"' /etc/kubernetes/kubelet-config.yaml
    etcdctl.sh endpoint health; kubectl --kubeconfig /root/.kube/config get nodes`);
  const [first, second, third] = before.match(/^m\d.*/gm)!;
  const pinned = [
    `${second} etcd_member_name=etcd2`,
    `${third} etcd_member_name=etcd3`,
    `${first} etcd_member_name=etcd1`,
  ];
  expect(inventoryText(operator)).toBe(before.replace([first, second, third].join("\n"), pinned.join("\n")));
});

scenario("a worker is added to a Kubespray cluster, and its kube-proxy works", SERIES, async ({ lab, operator }) => {
  await adoptInventory(lab, operator, "inventory.ini");
  const before = inventoryText(operator);
  const w2 = await lab.addHost("w2", "198.18.1.22");
  await asInstalled(w2);
  operator.declare(w2, WORKER);
  await expectRefusal(operator, about("w2", "it needs its own nginx-proxy"), "balancerFrom: w1");
  operator.declare(w2, { balancerFrom: "w1" });

  await expectRepair(lab, operator, BUILT_IN_DATA, { nodes: ["m1", "m2", "m3", "w1", "w2"] });
  await expectProxies(lab, "nginx");
  expect(await w2.run("find /etc/kubernetes /etc/ssl/etcd -name '*key*' 2>/dev/null || true")).toBe("");
  expect(inventoryText(operator)).toBe(`${before}w2 ansible_host=${w2.address} ip=${w2.address}\n`);
});

scenario(
  "only a master of a Kubespray cluster moves, and the running proxies follow",
  SERIES,
  async ({ lab, operator }) => {
    await adoptInventory(lab, operator, "inventory.ini");
    const [m1, before, expected] = [lab.host("m1"), inventoryText(operator), asItIs(lab)];
    await m1.reboot("198.18.1.31");
    operator.declare(m1);

    await expectRepair(lab, operator, BUILT_IN_DATA, expected);
    await expectProxies(lab, "nginx");
    await expectStoredEndpoint(lab, m1);
    expect(inventoryText(operator)).toBe(before.replace(/198\.18\.1\.1\b/g, m1.address));
  },
);

scenario("every address of a Kubespray cluster changes", SERIES, async ({ lab, operator }) => {
  await adoptInventory(lab, operator, "inventory.ini");
  const [before, expected] = [inventoryText(operator), asItIs(lab)];
  const old = await moveEveryHost(lab);
  operator.declareAll();

  await expectRepair(lab, operator, BUILT_IN_DATA, expected);
  await expectProxies(lab, "nginx");
  await expectStoredEndpoint(lab, lab.host("m1"));
  await expectForgotten(lab, Object.values(old));
  expect(inventoryText(operator)).toBe(before.replace(/198\.18\.[\d.]+/g, inNextSubnet));
});

scenario(
  "Kubespray's first master is given up, and another host takes its place",
  SERIES,
  async ({ lab, operator }) => {
    await adoptInventory(lab, operator, "inventory.ini");
    const [m1, m2, m3] = lab.masters;
    const nodes = asItIs(lab).nodes.filter((name) => name !== "m1");
    await m1.powerOff();
    markAbsent(operator, "m1");
    const m4 = await lab.addHost("m4", m2.address.replace(/\d+$/, "4"));
    await asInstalled(m4);
    operator.declare(m4, MASTER);

    await expectRepair(lab, operator, BUILT_IN_DATA, { masters: ["m2", "m3", "m4"], nodes: [...nodes, "m4"] });
    await expectProxies(lab, "nginx");
    await expectStoredEndpoint(lab, m2);
    expect(await membersByName(lab)).toEqual({ etcd2: m2.address, etcd3: m3.address, etcd4: m4.address });
    expect(inventoryText(operator).match(/^m\d.*/gm)).toEqual(
      [m2, m3, m4].map(
        ({ name, address }) => `${name} ansible_host=${address} ip=${address} etcd_member_name=etcd${name[1]}`,
      ),
    );
  },
);
