import { describe, expect, test } from "vitest";
import { readInventory } from "../../../../provider/formats/inventory/ansible.ts";
import { inventoryOfOne, variablesOf } from "../../../../provider/installers/playbooks/inventory.ts";
import { uninstallOkd } from "../../../../provider/installers/playbooks/operations/playbooks.ts";
import { describeProblem } from "../../../../provider/problem.ts";
import { MASTER } from "../../support/cluster.ts";
import { INVENTORY, OkdCluster, SIGNING_FILES } from "../../support/okd-cluster.ts";
import { authority, leaf } from "../../support/pki.ts";
import { stepsOf } from "../../support/plans.ts";

const HERE = { inventory: "hosts" };
const refusalsOf = (plan) => plan.refusals.map(describeProblem).join("\n").replaceAll(".example.com", "");
const withVariable = (line) => INVENTORY.replace("[OSEv3:vars]\n", `$&${line}\n`);

describe("Ansible's own machine", () => {
  test.each([
    INVENTORY.replace("w1.example.com", "$& ansible_connection=local"),
    withVariable("ansible_connection=local"),
    `${INVENTORY}[all:vars]\nansible_connection=local\n`,
    `${INVENTORY}[nodes:vars]\nansible_connection=ansible.builtin.local\n`,
  ])("is not in the uninstall's inventory: %#", (text) => {
    const alone = readInventory(inventoryOfOne(readInventory(text), "w1.example.com", "10.0.1.21", ["nodes"]));
    expect(variablesOf(alone, "w1.example.com")).not.toHaveProperty("ansible_connection");
  });

  test.each([
    ["localhost", "", "10.0.1.21"],
    ["127.0.0.1", "ansible_host=127.0.0.1", "10.0.1.21"],
    ["127.0.0.1", "ansible_host=127.0.0.1 ansible_port=2200", "10.0.1.21"],
    ["127.0.0.1", "ansible_host=127.0.0.1 ansible_port=2222", "127.0.0.1"],
  ])("is the uninstall's address only through our own tunnel at %s:2222: %j", (host, variables, address) => {
    const cluster = new OkdCluster().declare("w1", { state: "absent", ssh: { host, port: 2222 } });
    cluster.inventory = INVENTORY.replace("w1.example.com", `$& ${variables}`);
    expect(stepsOf(cluster.plan(HERE), uninstallOkd)[0].address).toBe(address);
  });

  test.each(["ansible_connection=local", "ansible_host=localhost"])("is no master in a scale-up: %s", (variable) => {
    const cluster = new OkdCluster().add("w2", "10.0.1.22");
    cluster.inventory += `[nodes]\nm1.example.com ${variable}\n`;
    expect(refusalsOf(cluster.plan(HERE))).toMatch("its own machine for m1, so the playbook would run on this machine");
    expect(refusalsOf(cluster.plan())).toBe("");
  });

  test("is not what a new node inherits", () => {
    const cluster = new OkdCluster().add("w2", "10.0.1.22");
    cluster.inventory = withVariable("ansible_connection=local");
    expect(refusalsOf(cluster.plan())).toMatch("its own machine for w2, so the playbook would run on m1");
  });
});

describe("a host with storage", () => {
  test.each([
    ["glusterfs", "[glusterfs]\nw1.example.com glusterfs_devices='[\"/dev/sdb\"]'\n"],
    ["glusterfs_registry", "[glusterfs_registry]\nw[1:1].example.com\n"],
    ["nfs", "[nfs]\nw1.example.com\n"],
    ["glusterfs", "[glusterfs:children]\nrack\n[rack]\nw1.example.com\n"],
  ])("in [%s] cannot leave, dead or alive", (group, lines) => {
    const cluster = new OkdCluster();
    cluster.inventory += lines;
    expect(refusalsOf(cluster.plan())).toBe("");
    for (const on of [true, false]) {
      cluster.declare("w1", { state: "absent" }).machine("w1").on = on;
      expect(refusalsOf(cluster.plan())).toMatch(`w1: it holds storage: it is in [${group}].`);
    }
  });

  test("is told by its Node's label too", () => {
    const cluster = new OkdCluster().declare("w1", { state: "absent" });
    const observed = cluster.observed();
    observed.api.nodes.at(-1).labels = { glusterfs: "storage-host" };
    expect(refusalsOf(cluster.plan({}, observed))).toMatch("w1: it holds storage: its Node has the label glusterfs");
  });
});

test("a master whose kubelet still has the administrator's certificate is the Node of its hostname", () => {
  const cluster = new OkdCluster();
  const { certificate, key } = leaf(authority("okd"), "/O=system:cluster-admins/CN=system:admin");
  cluster.machine("m1").files["/etc/origin/node/certificates/kubelet-client-current.pem"] = certificate + key;
  expect(cluster.observed().hosts["m1.example.com"].nodeName).toBe("m1.example.com");
  expect(refusalsOf(cluster.plan())).toBe("");
});

describe("a new node's group that has a ConfigMap", () => {
  const list = (name) => withVariable(`openshift_node_groups=[{"name": "${name}", "labels": []}]`);

  test.each([
    ["gpu", INVENTORY, true],
    ["node-config-compute", list("gpu"), true],
    ["gpu", list("gpu"), false],
    ["gpu", `${INVENTORY}[all:vars]\nopenshift_node_groups=[{'name': 'gpu', 'labels': []}]\n`, false],
    ["gpu", withVariable("openshift_node_groups={{ ours }}"), false],
  ])("must be in the playbooks' list too: %s, %#", (nodeGroup, inventory, isRefused) => {
    const cluster = Object.assign(new OkdCluster(), { inventory }).add("w2", "10.0.1.22").declare("w2", { nodeGroup });
    cluster.groups.gpu = cluster.groups["node-config-compute"];
    const refusal = `w2: the node group ${nodeGroup} is not in openshift_node_groups`;
    expect(refusalsOf(cluster.plan()).slice(0, refusal.length)).toBe(isRefused ? refusal : "");
  });
});

describe("the etcd CA on the second member", () => {
  function joining(version) {
    const cluster = new OkdCluster(version).add("m4", "10.0.1.4", MASTER);
    Object.assign(cluster.machine("m2").files, SIGNING_FILES);
    for (const file of ["crt", "key"]) delete cluster.machine("m1").files[`/etc/etcd/ca/ca.${file}`];
    return cluster;
  }

  test("will do on 3.9, if what it has signed is there too", () => {
    const cluster = joining("3.9");
    expect(refusalsOf(cluster.plan())).toBe("");
    cluster.machine("m2").traits = { notes: { "origin-nothing-signed": "" } };
    expect(refusalsOf(cluster.plan())).toMatch("m1: it is first in [etcd]");
  });

  test("will do on 3.11 only if the inventory names that host", () => {
    const cluster = joining("3.11");
    expect(refusalsOf(cluster.plan())).toMatch("m1: it is first in [etcd]");
    cluster.inventory = withVariable("etcd_ca_host=m2.example.com");
    expect(refusalsOf(cluster.plan())).toBe("");
  });
});
