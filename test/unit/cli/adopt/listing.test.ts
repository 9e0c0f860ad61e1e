import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inventoryAt, readListing } from "../../../../provider/cli/adopt/listing.ts";
import { writeTree } from "../../../lab/files.ts";
import { MASTER } from "../../support/cluster.ts";
import { KUBEASZ, KUBEKEY, KUBESPRAY, KUBESPRAY_YAML, OKD } from "../../support/inventories.ts";
import { scratchFolder } from "../../support/scratch.ts";

const project = scratchFolder();
const path = join(project, "hosts");

function listing(content, encoding = "utf8") {
  writeFileSync(path, content, encoding);
  return readListing(path, project);
}

test("KubeKey's hosts have their own logins, as root unless they say otherwise", () => {
  expect(listing(KUBEKEY.replace("secret", "密码, privateKeyPath: keys/id"))).toEqual([
    { host: "10.0.1.1", name: "node1", address: "10.0.1.1", roles: MASTER, access: { user: "ops", password: "007" } },
    {
      host: "203.0.113.7",
      name: "node2",
      address: "10.0.1.2",
      roles: MASTER,
      access: { user: "root", port: 2202, password: "a, b" },
    },
    { host: "10.0.1.3", name: "node3", address: "10.0.1.3", roles: MASTER, access: { user: "root" } },
    {
      host: "10.0.1.4",
      name: "node4",
      address: "10.0.1.4",
      roles: ["worker"],
      access: { user: "ops", port: 2222, password: "密码", privateKeyPath: "keys/id" },
    },
  ]);
});

test("a kubeasz host has the variables of all its lines, before those of its groups", () => {
  const access = { user: "ops", password: "p#ss word" };
  expect(listing(KUBEASZ)).toEqual([
    { host: "10.0.1.1", address: "10.0.1.1", name: "master-01", roles: MASTER, access },
    {
      host: "10.0.1.2",
      address: "10.0.1.2",
      name: "master-02",
      roles: [...MASTER, "worker"],
      access: { ...access, port: 2222 },
    },
    { host: "10.0.1.3", address: "10.0.1.3", roles: ["etcd"], access },
    { host: "203.0.113.7", address: "10.0.1.21", roles: ["worker"], access: { ...access, password: "a #b" } },
    { host: "10.0.1.100", address: "10.0.1.100", roles: [], access },
  ]);
});

test("an OKD master among the nodes is no worker, and other groups' hosts are left out", () => {
  const hosts = listing(`${OKD}[nodes:vars]\nansible_ssh_user=core\n[all:vars]\nansible_ssh_user=nobody\n`);
  expect(hosts.map(({ name, roles }) => [name, roles])).toEqual([
    ["master.example.com", MASTER],
    ...[1, 2, 3].map((n) => [`node0${n}.example.com`, ["worker"]]),
  ]);
  expect(hosts[1].access).toEqual({ user: "core", port: 2222, sudoPassword: "007" });
});

test("a key in the file, and a password from a vault, are named as unusable", () => {
  expect(listing(KUBEKEY.replace("password: 007", "privateKey: abc"))[0].unusable.remedy).toContain("--identity");
  const [host] = listing(OKD.replace("'007'", '"{{ vault }}"'));
  expect(host.access.sudoPassword).toBeUndefined();
  expect(host.unusable.found).toContain("ansible_become_pass");
});

test("an inventory of kubeasz before version 3 lists the same hosts", () => {
  expect(listing(`${KUBEASZ.replaceAll("[kube_", "[kube-")}base_dir=/etc/ansible\n`)).toEqual(listing(KUBEASZ));
});

test("KubeKey 4's hosts have the roles of their groups and of those groups' parents", () => {
  const inventory = `apiVersion: kubekey.kubesphere.io/v1
kind: Inventory
spec:
  vars: {connector: {user: ops}}
  hosts:
    Node1: {connector: {host: 203.0.113.7, port: 2202, password: 007}, internal_ipv4: 10.0.1.1}
    node2: {internal_ipv4: 10.0.1.2}
    registry: {internal_ipv4: 10.0.1.9}
  groups:
    kube_control_plane: {hosts: [Node1]}
    kube_worker: {hosts: [node2]}
    etcd: {groups: [kube_control_plane]}
    image_registry: {hosts: [registry]}
`;
  expect(listing(inventory)).toEqual([
    {
      host: "203.0.113.7",
      name: "node1",
      address: "10.0.1.1",
      roles: MASTER,
      access: { user: "ops", port: 2202, password: "007" },
    },
    { host: "10.0.1.2", name: "node2", address: "10.0.1.2", roles: ["worker"], access: { user: "ops" } },
  ]);
});

test.each([
  ["INI", KUBESPRAY],
  ["YAML", KUBESPRAY_YAML],
  [
    "INI with the groups' old names",
    KUBESPRAY.replaceAll("kube_control_plane", "kube-master").replace("kube_node", "kube-node"),
  ],
])("Kubespray's inventory in %s gives each host's address, and where to log in", (_, content) => {
  expect(listing(content).map(({ name, address, host, roles }) => [name, address, host, roles])).toEqual([
    ["m1", "10.0.1.1", "10.0.1.1", MASTER],
    ["m2", "10.0.1.2", "203.0.113.7", MASTER],
    ["m3", "10.0.1.3", "10.0.1.3", MASTER],
    ["w1", "10.0.1.21", "10.0.1.21", ["worker"]],
  ]);
});

test("a folder stands for its one inventory, with the variables beside that", async () => {
  const folder = join(project, "mycluster");
  await writeTree(folder, {
    "inventory.ini": KUBESPRAY,
    "inventory.ini.bak": KUBESPRAY,
    "README.md": "ours",
    "group_vars/all/all.yml": "ansible_user: ops\n",
    "host_vars/w1.yml": "ansible_user: admin\nansible_port: 2222\n",
  });
  expect(readListing(inventoryAt(folder), project).map(({ access }) => access)).toEqual([
    ...Array(3).fill({ user: "ops" }),
    { user: "admin", port: 2222 },
  ]);
  writeFileSync(join(folder, "hosts.yaml"), KUBESPRAY_YAML);
  expect(() => inventoryAt(folder)).toThrow(/several inventories: .*hosts.yaml and .*inventory.ini/);
});

test.each([
  ["another file", "[web]\nhost\n", "utf8", "it is neither"],
  [
    "KubeKey 4's inventory without groups",
    "apiVersion: kubekey.kubesphere.io/v1\nkind: Inventory\nspec: {}\n",
    "utf8",
    "spec.groups",
  ],
  ["an empty inventory", "[OSEv3:children]\n", "utf8", "it lists no host"],
  ["a role for an unknown host", KUBEKEY.replace("[1:3]", "[1:5]"), "utf8", "roleGroups names node5"],
  ["UTF-16", OKD, "utf16le", "save it as UTF-8"],
  ["a port that is none", KUBEASZ.replace("2222", "ssh"), "utf8", "master-02: port: must be a port number"],
])("%s is refused with the cause", (_, content, encoding, cause) => {
  expect(() => listing(content, encoding)).toThrow(cause);
});
