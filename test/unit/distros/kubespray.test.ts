import { describe, expect, test } from "vitest";
import { followInventory, followVariables } from "../../../provider/distros/kubespray-inventory.ts";
import { kubespray } from "../../../provider/distros/kubespray.ts";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { describeHost, hostsIn } from "../../../provider/formats/inventory/ansible-groups.ts";
import { readInventory } from "../../../provider/formats/inventory/ansible.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster, MASTER } from "../support/cluster.ts";
import { KUBESPRAY, KUBESPRAY_YAML } from "../support/inventories.ts";

const KUBELET_ENV = { "/etc/kubernetes/kubelet.env": "KUBE_LOG_LEVEL=--v=2\n" };

function sprayed(files = {}) {
  const cluster = new Cluster();
  for (const name of ["master1", "master2", "master3", "worker1"])
    cluster.write(name, { ...KUBELET_ENV, "/etc/kubernetes/kubelet-config.yaml": "kind: KubeletConfiguration\n" });
  return cluster.write("master2", files);
}

test("it is told by two of its files, since kubeadm on Arch Linux has one of them", () => {
  expect(sprayed().observed().distro.name).toBe("Kubespray");
  expect(new Cluster().write("master1", KUBELET_ENV).observed().distro.name).toBe("kubeadm");
});

test("etcd-events is refused by name", () => {
  const { refusals, stages } = sprayed({ "/etc/etcd-events.env": "ETCD_NAME=etcd2-events\n" }).plan();
  expect([refusals.map(describeProblem), stages]).toEqual([[expect.stringMatching(/^master2: .*etcd-events/)], []]);
});

const NODES = {
  m1: { address: "10.0.1.1", roles: MASTER },
  m2: { address: "10.0.1.2", roles: MASTER },
  m3: { address: "10.0.1.3", roles: MASTER },
  w1: { address: "10.0.1.21", roles: ["worker"] },
};

function changesOf(changed, more = {}) {
  const { nodes } = parseDeclaration({ nodes: { ...NODES, ...changed } }).spec;
  return { nodes, map: {}, joined: [], left: [], nodeList: [], ...more };
}

/** Also expects that a second run finds nothing left to do. */
function followed(content, changed, more = {}) {
  const follow = (text) => applyTextChanges(text, followInventory(text, changesOf(changed, more)));
  const once = follow(content);
  expect(follow(once)).toBe(once);
  return once;
}

describe.each([
  ["INI", KUBESPRAY],
  ["YAML", KUBESPRAY_YAML],
  ["INI from Windows", `\xEF\xBB\xBF${KUBESPRAY.replaceAll("\n", "\r\n")}`],
  ["YAML from Windows", `\xEF\xBB\xBF${KUBESPRAY_YAML.replaceAll("\n", "\r\n")}`],
  ["YAML with no last line break", KUBESPRAY_YAML.trimEnd()],
])("an inventory in %s", (_, content) => {
  const variablesOf = (text, host) => describeHost(readInventory(text), host).variables;

  test("stays as it is while nothing changes", () => expect(followed(content, {})).toBe(content));

  test("follows a swap of addresses, and keeps the one in front of a host", () => {
    const map = { "10.0.1.1": "10.0.1.2", "10.0.1.2": "10.0.1.1" };
    const swapped = { m1: { ...NODES.m1, address: "10.0.1.2" }, m2: { ...NODES.m2, address: "10.0.1.1" } };
    expect(followed(content, swapped, { map })).toBe(content.replace(/10\.0\.1\.[12]\b/g, (old) => map[old]));
  });

  test("puts a newcomer last, and pins the names of members whose position changes", () => {
    const memberNames = { m2: "etcd2", m3: "etcd3", m4: "etcd4" };
    const text = followed(
      content,
      { m1: { state: "absent" }, m4: { address: "10.0.1.4", roles: MASTER } },
      { memberNames },
    );
    const members = hostsIn(readInventory(text), "etcd");
    expect(Object.fromEntries(members.map((host) => [host, variablesOf(text, host).etcd_member_name]))).toEqual(
      memberNames,
    );
    expect([members, variablesOf(text, "m4").ip]).toEqual([["m2", "m3", "m4"], "10.0.1.4"]);
    expect([text.includes("m1"), text.includes("# behind NAT")]).toEqual([false, true]);
    expect(/[^\r]\n/.test(text)).toBe(!content.includes("\r"));
  });

  test("takes the first place from a master that was set up anew", () => {
    const joined = MASTER.map((role) => ({ name: "m1", role, address: "10.0.1.1" }));
    expect(hostsIn(readInventory(followed(content, {}, { joined })), "kube_control_plane")).toEqual(["m2", "m3", "m1"]);
  });
});

test("variables beside the inventory follow a move", () => {
  const changes = changesOf(
    { w1: { ...NODES.w1, address: "10.0.2.21" } },
    { map: { "10.0.1.21": "10.0.2.21", "10.0.1.100": "10.0.2.100" } },
  );
  const follow = (path, text) => applyTextChanges(text, followVariables(path, text, changes));
  expect(follow("host_vars/w1.yml", "ip: 10.0.1.21 # eth1\n")).toBe("ip: 10.0.2.21 # eth1\n");
  expect(follow("group_vars/all/all.yml", "loadbalancer_apiserver:\n  address: 10.0.1.100\n")).toContain(
    "address: 10.0.2.100\n",
  );
});

test("a hardened kubelet admits a master that joins", () => {
  const [m1, m4] = [1, 4].map((n) => ({ name: `m${n}`, role: "control-plane", address: `10.0.1.${n}` }));
  const unit = "[Service]\nIPAddressDeny=any\nIPAddressAllow=localhost link-local 10.233.64.0/18 10.0.1.1\n";
  const changes = kubespray.follow(
    "/etc/systemd/system/kubelet.service",
    changesOf({}, { joined: [m4], nodeList: [m1, m4].map((one) => ({ ...one, roles: MASTER })) }),
  );
  expect(applyTextChanges(unit, changes)).toBe(unit.replace("10.0.1.1", "10.0.1.1 10.0.1.4"));
});
