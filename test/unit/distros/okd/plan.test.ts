import { describe, expect, test } from "vitest";
import { readInventory } from "../../../../provider/formats/inventory/ansible.ts";
import { hostsIn } from "../../../../provider/installers/playbooks/inventory.ts";
import { editAnsibleInventory } from "../../../../provider/installers/playbooks/operations/edit-inventory.ts";
import { setNames } from "../../../../provider/installers/playbooks/operations/names.ts";
import { uninstallOkd } from "../../../../provider/installers/playbooks/operations/playbooks.ts";
import { awaitApi } from "../../../../provider/operations/api/await-api.ts";
import { patchNode } from "../../../../provider/operations/api/patch-node.ts";
import { backUp } from "../../../../provider/operations/etcd/back-up.ts";
import { saveLedger } from "../../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../../provider/operations/host/update-host.ts";
import { verify } from "../../../../provider/operations/verify.ts";
import { describeProblem } from "../../../../provider/problem.ts";
import { MASTER } from "../../support/cluster.ts";
import { INVENTORY, OkdCluster, SIGNING_FILES, SYSCONFIG } from "../../support/okd-cluster.ts";
import { faultsOf, stepsBut, stepsOf } from "../../support/plans.ts";

const short = (text) => text.replaceAll(".example.com", "");
const refusalsOf = (plan) => short(plan.refusals.map(describeProblem).join("\n"));
const RESERVED = { systemReserved: { memory: "1Gi", cpu: "200m" } };
const OWN_GROUP = "node-config-compute-kubemend-w1.example.com";

function outline(plan) {
  expect(refusalsOf(plan)).toBe("");
  const quiet = [saveLedger, verify, backUp, updateHost, awaitApi, patchNode, setNames, editAnsibleInventory];
  return stepsBut(plan, ...quiet).map(({ operation, staged, group, node, name }) =>
    short(`${operation.name} ${staged ? group : (node ?? name)}`),
  );
}

function groupsIn(text) {
  const inventory = readInventory(text);
  const groups = Object.keys(inventory.groups).map((group) => [group, short(hostsIn(inventory, group).join(" "))]);
  return Object.fromEntries(groups.filter(([, hosts]) => hosts));
}

test("a healthy cluster needs nothing, and is told of the stand-in", () => {
  const plan = new OkdCluster().plan();
  expect([...outline(plan), ...faultsOf(plan)]).toEqual([]);
  expect(plan.caveat).toMatch("tested against a stand-in");
});

describe("a new worker", () => {
  const added = (version?) => new OkdCluster(version).add("w2", "10.0.1.22");

  test("is named and checked before the playbook, and ends in [nodes] with every other line kept", () => {
    const cluster = added();
    const plan = cluster.plan();
    expect(outline(plan)).toEqual(["check-names w2", "scale-up nodes"]);
    const names = stepsOf(plan, setNames);
    expect(names.map(({ node }) => short(node))).toEqual(["m1", "m2", "m3", "w1", "w2"]);
    expect(names[4].hostname).toBe("w2.example.com");
    expect(names[4].hosts).toHaveLength(5);
    const [staged, settled] = cluster.inventoriesOf(plan);
    expect(groupsIn(staged)).toMatchObject({ nodes: "m1 m2 m3 w1", new_nodes: "w2" });
    const line = "w2.example.com openshift_node_group_name=node-config-compute";
    expect(settled).toBe(`${INVENTORY.replace("etcd\n", "etcd\nnew_nodes\n")}${line}\n\n[new_nodes]\n`);
    expect(JSON.stringify(plan)).not.toMatch("hunter2");
  });

  test("that a failed playbook left behind is resumed, and the cause is named", () => {
    const cluster = added().install("w2");
    cluster.inventory += "[new_nodes]\nw2.example.com openshift_node_group_name=node-config-compute\n";
    const plan = cluster.plan();
    expect(short(faultsOf(plan)[0])).toMatch("The DNS of m1 does not resolve w2");
    expect(outline(plan)).toEqual(["check-names w2", "scale-up nodes"]);
    expect(groupsIn(cluster.inventoriesOf(plan)[1]).nodes).toBe("m1 m2 m3 w1 w2");
  });

  test("gets a record in a listed dnsmasq, or needs one in DNS", () => {
    const cluster = added();
    for (const { files } of Object.values(cluster.machines)) files["/etc/hosts"] = "127.0.0.1 localhost\n";
    expect(refusalsOf(cluster.plan())).toMatch("w2: the DNS of m1 does not resolve this name to 10.0.1.22");
    cluster.add("dns", "10.0.1.53", []).machine("dns").units = ["dnsmasq"];
    cluster.machine("dns").files["/etc/dnsmasq.d/okd.conf"] = "address=/m1.example.com/10.0.1.1\n";
    const names = Object.fromEntries(stepsOf(cluster.plan(), setNames).map((one) => [short(one.node), one]));
    expect(names.dns.records).toMatchObject({ files: ["/etc/dnsmasq.d/okd.conf"], add: [{ address: "10.0.1.22" }] });
    expect(names.w2).toMatchObject({ nameservers: ["10.0.1.53"], hosts: [] });
    cluster.machine("dns").units = [];
    cluster.dns["w2.example.com"] = ["10.0.1.22"];
    expect(outline(cluster.plan())).toContain("scale-up nodes");
  });

  test("has its address in an inventory on this machine", () => {
    const cluster = added();
    expect(cluster.inventoriesOf(cluster.plan({ inventory: "hosts" }))[0]).toMatch("ansible_host=10.0.1.22");
  });

  test("on 3.9 has its labels and reservations on its line, with the cluster's other arguments", () => {
    const cluster = added("3.9").declare("w2", { labels: { region: "infra" }, ...RESERVED });
    cluster.inventory = INVENTORY.replace("\n\n[masters]", "\nopenshift_node_kubelet_args={'max-pods': ['40']}$&");
    const [staged] = cluster.inventoriesOf(cluster.plan());
    expect(readInventory(staged).groups.new_nodes[0].variables).toEqual({
      openshift_node_labels: "{'region': 'infra'}",
      openshift_node_kubelet_args: "{'max-pods': ['40'], 'system-reserved': ['cpu=200m,memory=1Gi']}",
    });
  });

  test.each([
    ["w2: its clock is 90 s off", (cluster) => (cluster.machine("w2").traits = { clockOffset: -90_000 })],
    ["has w9 in [new_nodes]", (cluster) => (cluster.inventory += "[new_nodes]\nw9.example.com\n")],
    ["w2: there is no node group gpu", (cluster) => cluster.declare("w2", { nodeGroup: "gpu" })],
    ["m3: it does not answer, and the playbooks", (cluster) => (cluster.machine("m3").on = false)],
    ["x1, is no node of this stack", (cluster) => (cluster.inventory = INVENTORY.replaceAll("m[", "x["))],
  ])("is refused: %s", (refusal, happen) => {
    const cluster = added();
    happen(cluster);
    expect(refusalsOf(cluster.plan())).toMatch(refusal);
  });
});

test("the uninstall goes to where the node was found, not to a stale address in the inventory", () => {
  const cluster = new OkdCluster().declare("w1", { state: "absent" });
  cluster.inventory = INVENTORY.replace("w1.example.com", "$& ansible_host=10.0.1.1");
  expect(stepsOf(cluster.plan(), uninstallOkd)[0]).toMatchObject({ address: "10.0.1.21", groups: ["nodes"] });
});

describe("reservations", () => {
  test("make a group of the node's own, which the inventory defines beside the others", () => {
    const cluster = new OkdCluster().declare("w1", RESERVED);
    const plan = cluster.plan();
    expect(outline(plan)).toEqual(["save-group w1", "switch-group w1"]);
    const [after] = cluster.inventoriesOf(plan);
    expect(after).toMatch(`w1.example.com openshift_node_group_name="${OWN_GROUP}" # rack 1`);
    expect(after).toMatch("[{'name': 'node-config-master', 'labels': ['node-role.kubernetes.io/master=true']}, ");
    expect(after).toMatch("'edits': [{'key': 'kubeletArguments.system-reserved', 'value': ['cpu=200m,memory=1Gi']}]}]");
  });

  test("that are taken out send the node back to its group", () => {
    const cluster = new OkdCluster();
    cluster.groups[OWN_GROUP] = cluster.groups["node-config-compute"];
    cluster.machine("w1").files[SYSCONFIG] = `IMAGE_VERSION=v3.11\nBOOTSTRAP_CONFIG_NAME=${OWN_GROUP}\n`;
    expect(outline(cluster.plan())).toEqual(["switch-group w1", "drop-group w1"]);
  });

  test("go into node-config.yaml on 3.9", () => {
    expect(outline(new OkdCluster("3.9").declare("w1", RESERVED).plan())).toEqual(["configure-kubelet w1"]);
  });
});

describe("masters", () => {
  test("a wiped one loses its member first, and is in no working group while it rejoins", () => {
    const cluster = new OkdCluster().add("m2", "10.0.1.2", MASTER);
    const plan = cluster.plan();
    expect(outline(plan)).toEqual(["remove-member m2", "check-names m2", "scale-up masters", "scale-up etcd"]);
    expect(cluster.inventoriesOf(plan).map(groupsIn)).toEqual([
      { masters: "m1 m3", etcd: "m1 m3", nodes: "m1 m3 w1", new_masters: "m2", new_nodes: "m2", new_etcd: "m2" },
      { masters: "m1 m3 m2", etcd: "m1 m3", nodes: "m1 m3 w1 m2", new_etcd: "m2" },
      { masters: "m1 m3 m2", etcd: "m1 m3 m2", nodes: "m1 m3 w1 m2" },
    ]);
  });

  test("the first one cannot rejoin until the next has what it signed with", () => {
    const cluster = new OkdCluster().add("m1", "10.0.1.1", MASTER);
    expect(refusalsOf(cluster.plan())).toMatch(/m2: .*ca\.serial\.txt[^]*m2: .*\/etc\/etcd\/ca\/ca\.key.*redeploy-ca/);
    Object.assign(cluster.machine("m2").files, SIGNING_FILES);
    expect(outline(cluster.plan())).toContain("scale-up etcd");
  });

  test("a dead one is out of the inventory before its successor's playbook", () => {
    const cluster = new OkdCluster().declare("m3", { state: "absent" }).add("m4", "10.0.1.3", MASTER);
    cluster.machine("m3").on = false;
    const plan = cluster.plan();
    expect(outline(plan).join()).toMatch(/^remove-member m3,.*scale-up etcd,delete-node m3,dial-members m1/);
    expect(cluster.inventoriesOf(plan)[0]).not.toMatch(/m3|1:3/);
  });

  test("a member that joined before its playbook failed is not added again", () => {
    const cluster = new OkdCluster();
    cluster.inventory = `${INVENTORY.replace("[etcd]\nm[1:3]", "[etcd]\nm[1:2]")}[new_etcd]\nm3.example.com\n`;
    const plan = cluster.plan();
    expect(outline(plan)).toEqual(["dial-members m1", "dial-members m2", "dial-members m3"]);
    expect(groupsIn(cluster.inventoriesOf(plan)[0]).etcd).toBe("m1 m2 m3");
  });

  test("one that leaves is uninstalled only when its data is set aside", () => {
    const cluster = new OkdCluster().declare("m3", { state: "absent" });
    const plan = cluster.plan();
    expect(outline(plan).join()).toBe(
      "drain m3,remove-member m3,archive-data m3,uninstall-okd m3,delete-node m3,dial-members m1,dial-members m2",
    );
    expect(groupsIn(cluster.inventoriesOf(plan)[0])).toEqual({ masters: "m1 m2", etcd: "m1 m2", nodes: "m1 m2 w1" });
  });
});

test.each([
  [
    "add a freshly installed machine",
    (cluster) => cluster.declare("w1", { address: (cluster.machine("w1").address = "10.0.2.21") }),
  ],
  ["w1: an OKD node cannot become a master", (cluster) => cluster.declare("w1", { roles: MASTER })],
  ["m3: an OKD node cannot become a master, or stop", (cluster) => cluster.declare("m3", { roles: ["worker"] })],
  ["w1: it runs OKD 3.7", (cluster) => (cluster.machine("w1").files[SYSCONFIG] = "IMAGE_VERSION=v3.7.2\n")],
  ["w1: no origin-node unit", (cluster) => (cluster.machine("w1").units = [])],
  [
    "m2: /etc/origin/master/master-config.yaml cannot be read",
    (cluster) => (cluster.machine("m2").files["/etc/origin/master/master-config.yaml"] += "\t: ["),
  ],
  [
    "set up by OKD 4, which kubemend cannot repair. Its own operators",
    (cluster) => (cluster.machine("m1").traits = { markers: ["/etc/machine-config-daemon"] }),
  ],
  [
    "cannot rebuild or restore etcd on OKD",
    (cluster) => cluster.add("m2", "10.0.1.2", MASTER).add("m3", "10.0.1.3", MASTER),
  ],
])("refused: %s", (refusal, happen) => {
  const cluster = new OkdCluster();
  happen(cluster);
  expect(refusalsOf(cluster.plan())).toMatch(refusal);
});

test("a move that is refused says nothing of the search for old addresses", () => {
  const cluster = new OkdCluster().declare("w1", { address: "10.0.2.21", previousAddress: "10.0.1.21" });
  cluster.machine("w1").address = "10.0.2.21";
  const file = { path: "/etc/app.conf", aliases: ["/etc/app.conf"], content: "10.0.1.21", hash: "" };
  const scan = { hosts: { "w1.example.com": { files: [file], binary: 0, large: 0 } } };
  const plan = cluster.plan({}, { ...cluster.observed(), scan });
  expect(refusalsOf(plan)).toMatch("An address changes");
  expect(plan.warnings).toEqual([]);
});

test("a leaver that claims another node's address is not uninstalled there", () => {
  const cluster = new OkdCluster().declare("w1", { state: "absent" });
  cluster.inventory = INVENTORY.replace("w1.example.com ", "w1.example.com ansible_host=10.0.1.2 ");
  cluster.machine("w1").traits = { interfaces: ["10.0.1.21", "10.0.1.2"].map((address) => ({ address, prefix: 24 })) };
  expect(stepsOf(cluster.plan(), uninstallOkd)).toMatchObject([{ address: "10.0.1.21" }]);
});
