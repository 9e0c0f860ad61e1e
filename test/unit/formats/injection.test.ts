import { expect, test } from "vitest";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { withMembers } from "../../../provider/installers/playbooks/configs.ts";
import { editRecords, withNameservers } from "../../../provider/installers/playbooks/resolvers.ts";

const ADDRESS = "10.0.1.9";
const edit = (content, change) => (text) => applyTextChanges(content, [change(text)]);
const entries = (name) => [{ address: ADDRESS, names: [name] }];
const machines = (name) => [{ name, address: ADDRESS }];

/** Every editor that writes a name or a value as it is. */
const EDITORS = Object.entries({
  "a flag": edit("- --name=old\n", (value) => ({ kind: "flag", name: "name", value })),
  "a key": edit("key: old\n", (value) => ({ kind: "key", name: "key", value })),
  "a kubeconfig": edit("clusters:\n- cluster:\n    server: old\n", (url) => ({ kind: "server", url })),
  "a renaming": edit("user: old\n", (to) => ({ kind: "rename", from: "old", to })),
  "a hosts file": edit("", (name) => ({ kind: "list-hosts", add: entries(name), drop: [] })),
  "a hosts file with peers": edit("10.0.1.1 m1\n", (name) => ({
    kind: "list-hosts",
    add: entries(name),
    drop: [],
    peers: ["m1"],
  })),
  "a hosts block": edit("", (name) => ({ kind: "hosts-block", markers: ["# A", "# Z"], entries: entries(name) })),
  haproxy: edit("server m1 10.0.1.1:6443\n", (name) => ({
    kind: "backends",
    port: 6443,
    nodeList: { keep: ["10.0.1.1"], add: machines(name), drop: [] },
  })),
  keepalived: edit("interface eth0\n", (device) => ({ kind: "vrrp-backup", device })),
  "an inventory's host": edit("[nodes]\n", (host) => ({
    kind: "inventory",
    edits: [{ op: "add", group: "nodes", host }],
  })),
  dnsmasq: (name) => editRecords("", machines(name), []),
  "resolv.conf": (server) => withNameservers("", [server]),
  "master-config.yaml": (name) => withMembers("etcdClientInfo:\n  urls:\n  - https://m1:2379\n", machines(name), []),
});

// Files are written one byte per character, which makes a newline of U+010A.
const MORE_THAN_A_WORD = ["a\nb", "a\rb", "a b", "a\tb", "a\0b", "a\u010Ab"];

test.each(EDITORS)("%s takes a word, and refuses what would become a second word or line", (_, write) => {
  expect(write("a-word")).toContain("a-word");
  for (const text of MORE_THAN_A_WORD) expect(() => write(text)).toThrow(/not one plain word|cannot be a name/);
});

test.each(['a"b', "a'b", "a\\"])("a flag cannot end its quotes with %s", (value) => {
  expect(() => applyTextChanges('ARGS="--name=old"\n', [{ kind: "flag", name: "name", value }])).toThrow("plain word");
});

test.each(["\v", "\f", "\x1C", "\x85", "\u2028"])(
  "an inventory takes no value with %j, where Ansible ends a line",
  (end) => {
    const value = `[a${end}b]`;
    const edits = [
      { op: "add", group: "nodes", host: "m2", variables: { labels: value } },
      { op: "set", host: "m1", name: "labels", value },
      { op: "set-group-variable", group: "all", name: "labels", value },
    ];
    for (const one of edits)
      expect(() => applyTextChanges("[nodes]\nm1\n", [{ kind: "inventory", edits: [one] }])).toThrow(
        "control character",
      );
  },
);
