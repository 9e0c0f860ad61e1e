import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { editInventory, readInventory } from "../../../../provider/formats/inventory/ansible.ts";
import { inventoryKind } from "../../../../provider/formats/inventory/index.ts";
import { FILE_STYLES } from "../../support/file-styles.ts";
import { KUBEASZ, KUBEKEY, OKD } from "../../support/inventories.ts";

const SEEDED = { seed: 20240607, numRuns: 200 };
const hostsIn = (content, group) => (readInventory(content).groups[group] ?? []).map(({ host }) => host);

describe("reading", () => {
  test.each(FILE_STYLES)("gives groups, variables and children with %s", (_, style) => {
    const { groups, variables, children } = readInventory(style(OKD));
    expect(children).toEqual({ OSEv3: ["masters", "nodes", "etcd"] });
    expect(variables).toEqual({ OSEv3: { ansible_ssh_user: "centos", ansible_become_pass: "007" } });
    expect(groups.nodes[3]).toEqual({
      host: "node03.example.com",
      variables: { ansible_port: "2222", openshift_node_labels: "{'region': 'east'}" },
    });
    expect([OKD, KUBEASZ, KUBEKEY, "[web]\nhost\n"].map(style).map(inventoryKind)).toEqual([
      "okd",
      "kubeasz",
      "kubekey",
      undefined,
    ]);
  });

  test("takes # for a comment only where Ansible does", () => {
    const { groups, variables } = readInventory(KUBEASZ);
    expect(variables.all).toEqual({ SECURE_PORT: "6443", ansible_user: "ops", ansible_ssh_pass: "p#ss word" });
    expect(groups.kube_node[1].variables.ansible_ssh_pass).toBe("a #b");
    expect(groups.harbor).toEqual([]);
  });

  test.each([
    ["n[8:10]", ["n8", "n9", "n10"]],
    ["n[01:05:2]", ["n01", "n03", "n05"]],
    ["[a:b]-[1:2]", ["a-1", "a-2", "b-1", "b-2"]],
    ["fd00::1", ["fd00::1"]],
    ["[fd00::1]:22", ["fd00::1"]],
  ])("expands %s", (pattern, hosts) => expect(hostsIn(`[g]\n${pattern}\n`, "g")).toEqual(hosts));

  test.each(["host password='hunter2", "host hunter2", "[nodes", "all:"])(
    "names the line of %j, and no more",
    (line) => {
      expect(() => readInventory(`[g]\n${line}\n`)).toThrow(/^Line 2 (?!.*hunter2)/);
    },
  );

  test("refuses a range that runs backwards", () => {
    expect(() => readInventory("n[3:1]\n")).toThrow("n[3:1] is no usable range");
  });
});

describe("editing", () => {
  const edits = [
    { op: "drop", host: "node02.example.com" },
    { op: "add", group: "new_nodes", host: "new.example.com", variables: { release: "1.10" }, childOf: "OSEv3" },
    { op: "add", group: "masters", host: "second.example.com" },
    { op: "set", host: "master.example.com", name: "openshift_node_group_name", value: "big", groups: ["nodes"] },
    { op: "set-group-variable", group: "OSEv3", name: "ansible_become_pass", value: "x" },
  ];
  const east = `.example.com:2222 openshift_node_labels="{'region': 'east'}"  # the east\n`;
  const edited =
    OKD.replace(`node[01:03]${east}`, `node01${east}node03${east}`)
      .replace("etcd\n", "etcd\nnew_nodes\n")
      .replace("master.example.com\n", "master.example.com\nsecond.example.com\n")
      .replace("node-config-master", "big")
      .replace("'007'", "'x'") + `\n[new_nodes]\nnew.example.com release="'1.10'"\n`;

  test.each(FILE_STYLES)("keeps every other byte with %s", (_, style) => {
    expect(editInventory(style(OKD), edits)).toBe(style(edited));
  });

  test("moves a line as it is, and leaves its group empty", () => {
    const move = { op: "move", host: "b", from: "new", to: "old" };
    expect(editInventory("[old]\na\n\n[new]\nb  x='1' # why\n", [move])).toBe("[old]\na\nb  x='1' # why\n\n[new]\n");
  });

  test("sets a variable for one host of a range, before the comment", () => {
    const set = { op: "set", host: "n3", name: "x", value: "y" };
    expect(editInventory("n[1:5] # all\n", [set])).toBe("n[1:2] # all\nn3 x=y # all\nn[4:5] # all\n");
  });

  test("refuses a name that would be more than a name", () => {
    expect(() => editInventory(OKD, [{ op: "add", group: "nodes", host: "a\n[b]" }])).toThrow("cannot be a name");
  });

  test("reads back any value as the text that was set", async () => {
    const awkward = fc.string({ unit: fc.constantFrom(..."a1.'\"\\#= \t\n[]{}é密à") });
    const check = (value) => {
      const { groups, variables } = readInventory(
        editInventory(KUBEASZ, [
          { op: "set", host: "10.0.1.1", name: "k8s_nodename", value },
          { op: "set-group-variable", group: "all", name: "SECURE_PORT", value },
        ]),
      );
      expect([groups.kube_master[0].variables.k8s_nodename, variables.all.SECURE_PORT]).toEqual([value, value]);
    };
    await fc.assert(fc.property(awkward, check), SEEDED);
  }, 60_000);

  test("any edit changes just the hosts that it names, and nothing when repeated", async () => {
    const groups = ["etcd", "kube_master", "kube_node", "harbor", "fresh"];
    const group = fc.constantFrom(...groups);
    const host = fc.constantFrom("10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.1.21", "10.0.1.9");
    const anyEdit = fc.oneof(
      fc.record({ op: fc.constant("add"), group, host, childOf: fc.constant("parent") }),
      fc.record({ op: fc.constant("drop"), group, host }),
      fc.record({ op: fc.constant("move"), from: group, to: group, host }),
      fc.record({ op: fc.constant("set"), host, name: fc.constant("x"), value: fc.constantFrom("1", "a b") }),
    );
    const check = (edits, [, style]) => {
      let content = style(`# \xC9\xFA\xB2\x5C\n${KUBEASZ}`);
      const model = Object.fromEntries(groups.map((name) => [name, new Set(hostsIn(content, name))]));
      for (const edit of edits) {
        if (edit.op === "add") model[edit.group].add(edit.host);
        if (edit.op === "drop") model[edit.group].delete(edit.host);
        if (edit.op === "move" && edit.from !== edit.to && model[edit.from].delete(edit.host))
          model[edit.to].add(edit.host);
        content = editInventory(content, [edit]);
        expect(editInventory(content, [edit])).toBe(content);
      }
      for (const name of groups) expect(hostsIn(content, name)).toEqual([...model[name]]);
      expect(content).toContain("# \xC9\xFA\xB2\x5C");
    };
    await fc.assert(fc.property(fc.array(anyEdit), fc.constantFrom(...FILE_STYLES), check), SEEDED);
  }, 60_000);
});

test("an inventory whose lines end in CR alone is refused, not taken for one comment", () => {
  expect(() => readInventory(KUBEASZ.replaceAll("\n", "\r"))).toThrow("end in CR alone");
});
