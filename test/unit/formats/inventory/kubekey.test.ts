import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { editKubeKeyConfig, readKubeKeyConfig } from "../../../../provider/formats/inventory/kubekey.ts";
import { ROLES } from "../../../../provider/formats/roles.ts";
import { MASTER } from "../../support/cluster.ts";
import { FILE_STYLES } from "../../support/file-styles.ts";
import { KUBEKEY } from "../../support/inventories.ts";

const cluster = (spec) => `kind: Cluster\nspec:\n${spec}`;
const BLOCKS = cluster(`  hosts:
    - name: node1
      address: 10.0.1.1
      user: ops # with sudo
      password: secret

  roleGroups:
    control-plane: ["node[1:1]"]
    worker: # none yet
`);

describe("reading", () => {
  test.each(FILE_STYLES)("finds the Cluster document with %s", (_, style) => {
    expect(readKubeKeyConfig(style(KUBEKEY))).toMatchObject({
      hosts: [
        { name: "node1", user: "ops", password: "007", roles: MASTER },
        { name: "node2", address: "203.0.113.7", internalAddress: "10.0.1.2", port: 2202, password: "a, b" },
        { name: "node3", address: "10.0.1.3", internalAddress: "10.0.1.3", labels: { version: "1.10" } },
        { name: "node4", roles: ["worker"] },
      ],
      roleGroups: { master: ["node1", "node2", "node3"] },
      controlPlaneEndpoint: { domain: "lb.example.com", address: "10.0.1.100", port: 6443 },
      etcd: { type: "kubekey" },
    });
  });

  test("reads a range's bounds as numbers, as KubeKey does", () => {
    expect(readKubeKeyConfig(KUBEKEY.replace("[1:3]", "[01:02].lan")).roleGroups.master).toEqual(["node1", "node2"]);
  });

  test("follows merge keys", () => {
    const hosts =
      "  hosts:\n  - &a {name: a, address: 10.0.1.1, user: ops}\n  - {<<: *a, name: b, address: 10.0.1.2}\n";
    expect(readKubeKeyConfig(cluster(hosts)).hosts[1]).toMatchObject({ name: "b", user: "ops" });
  });

  test("reads hundreds of hosts that share an anchor", () => {
    const hosts = Array.from({ length: 200 }, (_, n) => `  - {<<: *a, name: n${n}}\n`).join("");
    expect(readKubeKeyConfig(cluster(`  hosts:\n  - &a {name: a, address: b}\n${hosts}`)).hosts).toHaveLength(201);
  });

  test.each([
    [cluster('  hosts:\n  - {name: a, password: "hunter2}\n'), /not valid YAML at line \d+\.$/],
    [cluster("  hosts:\n  - {name: a, password: *hunter2}\n"), /^(?!.*hunter2).*starts with \*/],
    [cluster("  hosts:\n  - {name: a}\n"), "spec.hosts.0: it has no address"],
    [cluster("  hosts:\n  - {name: a, address: b, port: ssh}\n"), "spec.hosts.0.port"],
    ["kind: Manifest\n", "no document of kind Cluster"],
  ])("says what is wrong with %j", (content, message) => expect(() => readKubeKeyConfig(content)).toThrow(message));
});

describe("editing", () => {
  const edit = {
    hosts: [
      { name: "node1", address: "10.0.1.3", roles: MASTER },
      { name: "node3", address: "10.0.1.1", roles: MASTER },
      { name: "node5", address: "10.0.1.5", roles: ROLES },
      { name: "lb", address: "10.0.2.100", roles: [] },
    ],
    drop: ["node2"],
    endpointAddress: "10.0.2.100",
  };
  const edited = KUBEKEY.replaceAll("10.0.1.1,", "10.0.1.3,")
    .replace("'10.0.1.3'", "'10.0.1.1'")
    .replace(/.*name: node2.*\n/, "")
    .replace(
      "secret}\n",
      "secret}\n  - {name: node5, address: 10.0.1.5, internalAddress: 10.0.1.5, port: 2222, user: ops}\n",
    )
    .replace("node2, node3]", "node3, node5]")
    .replace("node[1:3] # rack A\n", "node1 # rack A\n    - node3\n    - node5\n")
    .replace("- node4\n", "- node4\n    - node5\n")
    .replace("10.0.1.100", "10.0.2.100");

  test.each(FILE_STYLES)("swaps, adds and drops, and keeps every other byte with %s", (_, style) => {
    expect(editKubeKeyConfig(style(KUBEKEY), edit)).toBe(style(edited));
  });

  test("keeps an SSH address that is not the internal one, and the other family's", () => {
    const hosts = [{ name: "node2", address: "10.0.2.2", roles: MASTER }];
    expect(editKubeKeyConfig(KUBEKEY, { hosts, drop: [] })).toBe(KUBEKEY.replace("10.0.1.2,", "10.0.2.2,"));
  });

  test("adds a host as a block after a block, and fills an empty group", () => {
    const hosts = [{ name: "no", address: "10.0.1.2", roles: ["worker"] }];
    const block = `    - name: "no"\n      address: 10.0.1.2\n      internalAddress: 10.0.1.2\n      user: ops\n`;
    expect(editKubeKeyConfig(BLOCKS, { hosts, drop: [] })).toBe(
      `${BLOCKS.replace("secret\n", `secret\n${block}`)}    - "no"\n`,
    );
  });

  describe("a host whose name has capitals", () => {
    const capitals = (text) => text.replace(/node(?=[\d[])/g, "Node");

    test("gets no twin", () => {
      const hosts = [{ name: "node1", address: "10.0.1.1", roles: MASTER }];
      expect(editKubeKeyConfig(capitals(KUBEKEY), { hosts, drop: [] })).toBe(capitals(KUBEKEY));
    });

    test("moves and leaves under its own spelling", () => {
      expect(editKubeKeyConfig(capitals(KUBEKEY), edit)).toBe(capitals(edited).replaceAll("Node5", "node5"));
    });

    test("joins a group under its own spelling", () => {
      const hosts = [{ name: "node4", address: "10.0.1.4", roles: ROLES }];
      const after = readKubeKeyConfig(editKubeKeyConfig(capitals(KUBEKEY), { hosts, drop: [] }));
      expect(after.hosts.slice(3)).toMatchObject([{ name: "Node4", roles: ROLES }]);
    });
  });

  test.each([
    ["[a, b, c, d]", "[a]"],
    ["[b, a, c, d,]", "[a, ]"],
    ["[\n      a,\n      b,\n      c\n    ]", "[\n      a,\n      \n      \n    ]"],
    ['["n[1:6]"]', '["n1", "n[3:4]", n6]'],
  ])("drops several hosts at once from %j", (before, after) => {
    const file = (list) => cluster(`  hosts: []\n  roleGroups:\n    worker: ${list}\n`);
    expect(editKubeKeyConfig(file(before), { hosts: [], drop: ["b", "c", "d", "n2", "n5"] })).toBe(file(after));
  });

  test("leaves an endpoint without an address to KubeKey", () => {
    const content = KUBEKEY.replace("10.0.1.100", "");
    expect(editKubeKeyConfig(content, { hosts: [], drop: [], endpointAddress: "10.0.2.1" })).toBe(content);
  });

  test("refuses to change a value that others refer to", () => {
    const content = KUBEKEY.replace("address: 10.0.1.1", "address: &first 10.0.1.1");
    expect(() => editKubeKeyConfig(content, edit)).toThrow("cannot be edited at hosts.0.address");
  });

  test("any edit makes the file true, leaves other hosts alone, and changes nothing when repeated", async () => {
    const name = fc.constantFrom("node1", "node2", "node3", "node4", "node5", "7");
    const address = fc.constantFrom("10.0.1.1", "10.0.1.2", "10.0.2.9", "fd00::9");
    const host = fc.record({ name, address, roles: fc.subarray([...ROLES], { minLength: 1 }) });
    const anyHosts = fc.uniqueArray(host, { minLength: 1, selector: (one) => one.name });
    const check = (content, [, style], hosts, dropped) => {
      const given = (name) => hosts.some((one) => one.name === name);
      const edit = { hosts, drop: dropped.filter((name) => !given(name)) };
      const after = editKubeKeyConfig(style(content), edit);
      const read = readKubeKeyConfig(after);
      const kept = readKubeKeyConfig(content).hosts.filter(({ name }) => !given(name) && !dropped.includes(name));
      expect(read.hosts.filter(({ name }) => !given(name))).toEqual(kept);
      expect(
        Object.values(read.roleGroups)
          .flat()
          .filter((name) => edit.drop.includes(name)),
      ).toEqual([]);
      for (const { name, address, roles } of hosts) {
        const secondFamily = content === KUBEKEY && name === "node2" && address === "fd00::9";
        const internalAddress = secondFamily ? "10.0.1.2" : address;
        expect(read.hosts.find((one) => one.name === name)).toMatchObject({ internalAddress, roles });
      }
      expect(editKubeKeyConfig(after, edit)).toBe(after);
    };
    const inputs = [fc.constantFrom(KUBEKEY, BLOCKS), fc.constantFrom(...FILE_STYLES), anyHosts, fc.array(name)];
    await fc.assert(fc.property(...inputs, check), { seed: 20240607, numRuns: 60 });
  }, 60_000);
});
