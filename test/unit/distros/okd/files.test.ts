import { describe, expect, test } from "vitest";
import { editInventory, readInventory } from "../../../../provider/formats/inventory/ansible.ts";
import { withKubeletArguments, withMembers } from "../../../../provider/installers/playbooks/configs.ts";
import { inventoryOfOne, plainEdits } from "../../../../provider/installers/playbooks/inventory.ts";
import { PlaybookOutput } from "../../../../provider/installers/playbooks/playbook-output.ts";
import { editRecords, withNameservers } from "../../../../provider/installers/playbooks/resolvers.ts";

describe.each([
  ["as it is", (text) => text],
  ["with CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["with a byte-order mark", (text) => `\xEF\xBB\xBF${text}`],
  ["with a GBK comment", (text) => `${text.replace("\n", "\n# \xBD\xDA\xB5\xE3\n")}`],
])("a file %s", (_, saved) => {
  const w2 = { name: "w2.example.com", address: "10.0.1.22" };

  test.each([
    ["no-resolv\naddress=/w1.example.com/10.0.1.21\n", "no-resolv\naddress=/w2.example.com/10.0.1.22\n"],
    ["no-resolv\nhost-record=w1.example.com,w1,10.0.1.21", "no-resolv\nhost-record=w2.example.com,10.0.1.22\n"],
    [
      "address=/w1.example.com/nfs/10.0.1.21\n",
      "address=/w1.example.com/nfs/10.0.1.21\naddress=/w2.example.com/10.0.1.22\n",
    ],
  ])("of dnsmasq gains and loses records: %j", (before, after) => {
    for (const text of [before, after]) expect(editRecords(saved(text), [w2], ["w1.example.com"])).toBe(saved(after));
  });

  test("of resolvers gains a first one", () => {
    const edited = withNameservers(saved("nameserver 10.0.0.1\n"), ["10.0.1.53", "10.0.0.1"]);
    expect(edited.match(/nameserver \S+/g)).toEqual(["nameserver 10.0.1.53", "nameserver 10.0.0.1"]);
  });

  test("of a master follows the members, and keeps a URL that it cannot place", () => {
    const config = (...hosts) =>
      saved(
        `a: 1\netcdClientInfo:\n  urls:\n${hosts.map((host) => `  - https://${host}:2379\n`).join("")}b: 2 # kept\n`,
      );
    const [m1, m2] = [1, 2].map((n) => ({ name: `m${n}`, address: `10.0.1.${n}` }));
    expect(withMembers(config("10.0.1.1", "m2", "proxy"), [m1, w2], [m2])).toBe(config("10.0.1.1", "proxy", w2.name));
  });

  test("of a node gains arguments for the kubelet", () => {
    expect(withKubeletArguments(saved("kind: NodeConfig\nport: 1\nkubeletArguments:\n"), { a: ["b=1"] })).toBe(
      saved("kind: NodeConfig\nport: 1\nkubeletArguments:\n  a:\n  - b=1\n"),
    );
  });
});

test("a node's own group comes, changes and goes, and the owner's groups stay as written", () => {
  const original = `[OSEv3:vars]\nopenshift_node_groups=[{"name":"a", 'labels': ['x=y'], 'edits': [{'key': 'k', 'value': ['v']}]}]\n`;
  const edit = (text, name, amount?) => {
    const group = amount && { name, labels: ["x=y"], settings: { "kube-reserved": [amount] } };
    return editInventory(text, plainEdits(text, [{ op: "node-group", name, group, existing: [] }]));
  };
  const both = edit(edit(original, "a-kubemend-w10", "cpu=1"), "a-kubemend-w1", "cpu=2");
  expect(edit(both, "a-kubemend-w10", "cpu=3").match(/cpu=\d/g)).toEqual(["cpu=3", "cpu=2"]);
  expect(edit(edit(both, "a-kubemend-w10"), "a-kubemend-w1")).toBe(original);
});

test("the inventory for an uninstall has one host, at its address, and only what logs in there", () => {
  const whole = readInventory(
    "[OSEv3:vars]\nansible_user=ops\nopenshift_deployment_type=origin\nopenshift_uninstall_docker=true\n[nodes]\nw[1:3] ansible_port=2222 ansible_ssh_host=10.0.1.1 zone=a\n[etcd]\nm1\n",
  );
  const variables = {
    ansible_user: "ops",
    openshift_deployment_type: "origin",
    ansible_port: "2222",
    ansible_host: "10.0.1.22",
  };
  expect(readInventory(inventoryOfOne(whole, "w2", "10.0.1.22", ["nodes"]))).toEqual({
    groups: { nodes: [{ host: "w2", variables }] },
    children: { OSEv3: ["nodes"] },
    variables: {},
  });
});

test.each([
  [
    `TASK [Probe] ***\nfatal: [m1]: FAILED! => {"msg": "harmless"}\n...ignoring\nTASK [etcd : Add] ***\nfatal: [m2 -> m1]: FAILED! => {"msg": "rc 1", "stderr": "exists"}\nTASK [Probe] ***\nfatal: [m1]: FAILED! => {}\n...ignoring`,
    `failed at the task "etcd : Add" on m2.\n  m2: exists`,
  ],
  [
    `TASK [Facts] ***\nfatal: [w2]: UNREACHABLE! => {"msg": "Permission denied"}`,
    `failed at the task "Facts" on w2.\n  w2: Ansible cannot log in there. Permission denied`,
  ],
  [
    `TASK [Check] ***\nfailed: [w2] (item=a) => {"msg": "no group"}`,
    `failed at the task "Check" on w2.\n  w2: no group`,
  ],
  ["ERROR! the role 'x' was not found", "ended early:\n  ERROR! the role 'x' was not found"],
])("a failed playbook is explained: %#", (printed, explanation) => {
  const output = new PlaybookOutput();
  for (const line of printed.split("\n")) output.add(line);
  expect(output.describeFailure()).toBe(explanation);
});
