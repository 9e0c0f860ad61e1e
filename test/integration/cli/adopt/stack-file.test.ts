import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { StackFile } from "../../../../provider/cli/adopt/stack-file.ts";
import { readSettings } from "../../../../provider/cli/stack.ts";
import { selectStack, setSecret } from "../../../../provider/clients/pulumi.ts";
import { stackFilePath } from "../../../../provider/spec/stack-file.ts";
import { environmentOf, prepareProject, STACK } from "../../../support/project.ts";
import { scratchFolder } from "../../../unit/support/scratch.ts";

const project = scratchFolder();
afterAll(() => vi.unstubAllEnvs());

test("passwords become secrets through the real Pulumi, and come back as typed", { timeout: 120_000 }, async () => {
  prepareProject(project);
  for (const [name, value] of Object.entries(environmentOf(project))) vi.stubEnv(name, value);
  await selectStack(project, STACK);
  const path = stackFilePath(project, STACK);
  const nodes = `  # The owner's note.\n  kubemend:nodes:\n    a.example.com: {address: 10.0.1.1, labels: {version: "1.10"}}\n`;
  writeFileSync(path, `${readFileSync(path, "utf8")}config:\n${nodes}`);
  const awkward = ` --"hunter2' #密码 `;

  const file = new StackFile(path);
  file.setAccess(["kubemend:ssh"], { user: "ops", password: "123456" });
  file.setAccess(["kubemend:nodes", "a.example.com", "ssh"], { sudoPassword: awkward });
  file.nameSchema("../schema.json");
  file.nameSchema("../other.json");
  await file.save((key, value) => setSecret(project, STACK, key, value));

  expect(await readSettings(project, STACK)).toEqual({
    ssh: { user: "ops", password: "123456" },
    nodes: { "a.example.com": { address: "10.0.1.1", labels: { version: "1.10" }, ssh: { sudoPassword: awkward } } },
  });
  expect(readFileSync(path, "utf8")).toContain("# The owner's note.");
  expect(readFileSync(path, "utf8").match(/^# yaml-lang.*/gm)).toEqual([
    "# yaml-language-server: $schema=../schema.json",
  ]);
  expect(readFileSync(path, "utf8")).not.toMatch(/123456|hunter2/);
});

async function edited(text, ...changes) {
  const path = join(project, "edited.yaml");
  writeFileSync(path, text);
  const file = new StackFile(path);
  for (const [key, value] of changes) file.set(["kubemend:nodes", ...key.split(".")], value);
  await file.save(() => Promise.resolve());
  return readFileSync(path, "utf8");
}

const SHARED = {
  "an alias":
    "m1: {address: a, ssh: &login {user: root, port: 2}}\n    w1: {address: b, ssh: *login}\n    w2: {ssh: *login}",
  "block maps":
    "m1:\n      ssh: &login\n        user: root # note\n    w1:\n      ssh: *login\n    w2:\n      ssh: *login",
  "a merged login":
    "m1: {ssh: &login {user: root}}\n    w1: {ssh: {<<: *login, port: 2}}\n    w2: {ssh: {<<: [*login]}}",
  "a merged node":
    "m1: &node {address: a, roles: [worker], ssh: {user: root}}\n    w1: {<<: *node, address: b}\n    w2: *node",
  "nested anchors":
    "m1: &node {roles: &roles [etcd], ssh: &login {user: &user ops}}\n    w1: {<<: *node}\n    w2: {roles: *roles, ssh: {<<: *login, host: *user}}",
  "shared values":
    "m1: {address: &a a, roles: &r [&e etcd], ssh: {host: *a}}\n    w1: {address: *a, roles: *r}\n    w2: {previousAddress: *a, roles: [*e]}",
  "an anchor's name used twice": "m1: {ssh: &s {user: a}}\n    w1: {ssh: *s, labels: &s {b: c}}\n    w2: {labels: *s}",
};
const stackWith = (nodes) => `config:\n  kubemend:nodes:\n    ${nodes}\n`;
const nodesIn = (text) => JSON.parse(JSON.stringify(parse(text, { merge: true }).config["kubemend:nodes"]));

test.each(Object.entries(SHARED))(
  "with %s, a change to one node reaches no other, and loses nothing",
  async (_, nodes) => {
    for (const name of ["m1", "w1", "w2"]) {
      const expected = nodesIn(stackWith(nodes));
      const own = expected[name];
      expected[name] = { ...own, address: "new", roles: ["control-plane"], ssh: { ...own.ssh, host: "h.example" } };
      const changes = [
        ["address", "new"],
        ["roles", ["control-plane"]],
        ["ssh.host", "h.example"],
      ];
      const text = await edited(stackWith(nodes), ...changes.map(([key, value]) => [`${name}.${key}`, value]));
      expect(nodesIn(text), text).toEqual(expected);
    }
  },
);

test("what was shared stays shared, and a value that is right already is not touched", async () => {
  const text = stackWith(SHARED["an alias"]);
  expect(await edited(text, ["m1.ssh.user", "root"], ["w1.ssh.port", 2])).toBe(text);
  const changed = await edited(text, ["m1.ssh.host", "one"], ["w1.ssh.host", "two"]);
  const users = Object.values(nodesIn(changed.replace("root", "ops"))).map(({ ssh }) => ssh.user);
  expect(users).toEqual(["ops", "ops", "ops"]);
});

test.each(["", "# only a note\n", "config:\n", "config:\n  kubemend:nodes:\n    7:\n---\n"])(
  "the file %j gets its node",
  async (text) => {
    const changed = await edited(text, ["7.address", "a"]);
    expect(nodesIn(changed)).toEqual({ 7: { address: "a" } });
    expect(changed.includes("note")).toBe(text.includes("note"));
  },
);

test(
  "the real Pulumi reads the merges alike, and a key at the margin stops a command",
  { timeout: 120_000 },
  async () => {
    const path = stackFilePath(project, STACK);
    const salt = readFileSync(path, "utf8").match(/^encryptionsalt.*\n/m)[0];
    const text = await edited(stackWith(SHARED["block maps"]), ["m1.ssh.host", "one"], ["w1.ssh.host", "two"]);
    writeFileSync(path, salt + text);
    expect(await readSettings(project, STACK)).toEqual({ nodes: nodesIn(text) });
    writeFileSync(path, `${salt}${text}kubemend:restore: {run: a}\n`);
    await expect(readSettings(project, undefined)).rejects.toThrow("kubemend:restore stands at the margin");
  },
);
