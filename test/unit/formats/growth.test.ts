import { expect, test } from "vitest";
import { addressesIn, mapAddresses, mapWithin } from "../../../provider/formats/address.ts";
import { dropFlag, hasFlag, setFlag, setKey } from "../../../provider/formats/flags.ts";
import { editInventory, readInventory } from "../../../provider/formats/inventory/ansible.ts";
import { editKubeKeyConfig } from "../../../provider/formats/inventory/kubekey.ts";
import { setServer } from "../../../provider/formats/kubeconfig.ts";
import { nextHopsIn } from "../../../provider/formats/network/index.ts";
import { networksLeft } from "../../../provider/formats/networks.ts";
import { followBgpPeers, followEtcdEndpoints } from "../../../provider/formats/node-changes.ts";
import { linesOf, trimBlanks } from "../../../provider/formats/text.ts";
import { readUnit } from "../../../provider/formats/unit.ts";

const MAP = { "10.0.1.2": "10.0.2.2" };
const TURNOVER = { joined: [], left: [], nodeList: [] };
const FACTOR = 16;

function cpuTime(work) {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

/** One large input costs about as much as many small ones if the work is linear, and 16 times that if it is quadratic. */
function expectLinear(prepare, size) {
  const [small, large] = [prepare(size), prepare(size * FACTOR)];
  const many = () => Array.from({ length: FACTOR }, small);
  let ratio = Infinity;
  // Compiling and collecting garbage only ever add time, so the best of a few tries counts.
  for (let tries = 0; tries < 3 && ratio >= 5; tries++) {
    const base = cpuTime(many);
    ratio = cpuTime(large) / Math.max(base, 2000);
  }
  expect(ratio).toBeLessThan(5);
}

const TEXTS = {
  blanks: " ",
  "empty lines": "\n",
  "one word": "a",
  "hexadecimal digits and colons": "a:",
  "a style sheet": ".a{color:#fff;margin:0}",
  "a list of addresses": "10.0.1.2,",
  "a list of networks": "10.0.1.0/24,",
  "a path of addresses": "/10.0.1.2-a",
  "a command line": " --peer=10.0.1.2,",
};

const READERS = {
  "the address scanner": (text) => [addressesIn(text), mapAddresses(text, mapWithin(text, MAP))],
  "the search for networks": (text) => networksLeft(text, MAP),
  "the reader of gateways": (text) => nextHopsIn(`gateway${text.slice(1)}`),
  "the line helpers": (text) => [linesOf(text), trimBlanks(text)],
  "the unit reader": (text) => readUnit([`ExecStart=${text}`], [text]),
  "the flag reader": (text) => hasFlag(text, "node-ip"),
  "the flag editor": (text) => [setFlag(text, "node-ip", "10.0.2.2"), setKey(text, "key", "a")],
  "the flag remover": (text) => dropFlag(text, "node-ip"),
  "the kubeconfig editor": (text) => setServer(`a: |\n ${text}`, "https://a"),
  "the editors of member lists": (text) => [followEtcdEndpoints(text, TURNOVER), followBgpPeers(text, "", TURNOVER)],
  "the inventory reader": (text) => readInventory(`[a:vars]\nb=${text.replace(/\n.*$/, "")}`),
};

test.each(Object.keys(READERS).flatMap((reader) => Object.keys(TEXTS).map((text) => [reader, text])))(
  "%s is linear in %s",
  (reader, name) =>
    expectLinear((size) => {
      const text = `x${TEXTS[name].repeat(size / TEXTS[name].length)}x 10.0.1.2`;
      return () => READERS[reader](text);
    }, 2048),
  60_000,
);

const hostsOf = (count, network) =>
  Array.from({ length: count }, (_, n) => ({
    name: `node${n}`,
    address: `10.${network}.${n >> 8}.${n & 255}`,
    roles: ["worker"],
  }));

test.each([
  ["changes nothing", (count) => ({ hosts: hostsOf(count, 1), drop: [] })],
  ["moves and adds", (count) => ({ hosts: hostsOf(count * 2, 2), drop: [] })],
  ["drops", (count) => ({ hosts: [], drop: hostsOf(count, 1).flatMap(({ name }, n) => (n % 2 ? name : [])) })],
])(
  "an edit of KubeKey's file that %s is linear in the hosts",
  (_, editFor) =>
    expectLinear((count) => {
      const hosts = hostsOf(count, 1);
      const lines = hosts.map(({ name, address }) => `  - {name: ${name}, address: ${address}, user: ops}\n`);
      const names = hosts.map(({ name }) => `    - ${name}\n`);
      const text = `kind: Cluster\nspec:\n  hosts:\n${lines.join("")}  roleGroups:\n    worker:\n${names.join("")}`;
      const edit = editFor(count);
      return () => editKubeKeyConfig(text, edit);
    }, 16),
  60_000,
);

test(
  "edits of an Ansible inventory are linear in the hosts",
  () =>
    expectLinear((count) => {
      const hosts = hostsOf(count, 1);
      const text = `[kube_node]\n${hosts.map(({ address }) => `${address}\n`).join("")}`;
      const edits = hosts.flatMap(({ name, address }) => [
        { op: "set", host: address, name: "k8s_nodename", value: name },
        { op: "add", group: "new", host: name, childOf: "all" },
        { op: "move", host: name, from: "new", to: "kube_node" },
      ]);
      return () => editInventory(text, edits);
    }, 32),
  60_000,
);
