import { describe, expect, test } from "vitest";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration, settingsFromConfig } from "../../../provider/spec/parse.ts";
import { authority } from "../support/pki.ts";

const nodes = { a: { address: "10.0.1.1" } };
const messages = (settings) => parseDeclaration({ nodes, ...settings }).problems.map(describeProblem);

test("all mistakes are reported together, each with its node and a remedy", () => {
  const mistakes = {
    endpiont: "10.0.1.100",
    nodes: {
      a: { adress: "10.0.1.1" },
      b: { address: "10.0.1.256", roles: ["controlplane"] },
      c: { address: "FD00:0::1", ssh: { prot: 22 } },
      d: { address: "fd00::1", labels: { version: 1.1 } },
      e: null,
      f: "10.0.1.6",
    },
  };
  expect(messages(mistakes)).toEqual(
    [
      /^unknown key kubemend:endpiont\. Did you mean endpoint\?/,
      /^a: unknown key adress\. Did you mean address\?/,
      /^b: address: "10\.0\.1\.256" is not a host's IP address/,
      /^b: roles cannot be "controlplane"\. Did you mean control-plane\?/,
      /^c: unknown key ssh\.prot\. Did you mean port\?/,
      /^d: labels\.version: must be quoted/,
      /^e: it has no address/,
      /^f: its entry must be a map/,
      /^c, d: the same address, fd00::1/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each(["10.0.1.1/24", "10.0.1.1:22", "10.0.1", "010.0.1.1", "127.0.0.1", "master1", 10.1])(
  "%j is refused as an address",
  (address) => {
    expect(messages({ nodes: { a: { address } } })).toEqual([expect.stringMatching(/^a: address: .*IP address/)]);
  },
);

test("an absent node needs no address, has no roles, and may share its address with its successor", () => {
  const gone = { state: "absent", roles: ["etcd"] };
  const { spec, problems } = parseDeclaration({ nodes: { ...nodes, b: gone, c: { ...gone, address: "10.0.1.1" } } });
  expect(problems).toEqual([]);
  expect(spec.nodes.slice(1)).toMatchObject([
    { absent: true, roles: [] },
    { absent: true, roles: [] },
  ]);
});

test.each([
  ["10.0.1.100", "10.0.1.100:6443"],
  ["https://API.test:443/", "api.test:443"],
  ["[FD00:0::1]:8443", "[fd00::1]:8443"],
  ["10.0.1", undefined],
  ["10.0.1.100:99999", undefined],
  ["http://api.test", undefined],
])("the endpoint %s is read as %s", (endpoint, expected) => {
  const { spec, problems } = parseDeclaration({ nodes, endpoint });
  expect(spec.endpoint).toBe(expected);
  expect(problems).toHaveLength(expected ? 0 : 1);
});

test("a node's own login overrides the shared one, and a host key may be pasted from known_hosts", () => {
  const { spec } = parseDeclaration({
    ssh: { user: "root", port: "2222", jump: "ops@gate.test:22" },
    nodes: { a: { ...nodes.a, hostKey: "10.0.1.1 ssh-ed25519 AAAAC3Nz root@a", ssh: { user: "admin" } } },
  });
  expect(spec.nodes[0].login).toEqual({
    user: "admin",
    port: 2222,
    hostKey: "ssh-ed25519 AAAAC3Nz",
    jump: { user: "ops", host: "gate.test", port: 22 },
  });
});

test("a restore names exactly one snapshot", () => {
  expect(parseDeclaration({ nodes, restore: "etcd.db" }).spec.restore).toEqual({ file: "etcd.db" });
  expect(messages({ restore: { file: "etcd.db", run: "1" } })).toEqual([expect.stringContaining("one snapshot")]);
});

describe("secrets", () => {
  const { key } = authority("kubernetes");
  const keyLine = key.split("\n")[1];

  test("go to the credentials, never to the spec", () => {
    const ssh = { password: "secret-1", sudoPassword: "secret-2", jump: { host: "gate", password: "secret-3" } };
    const { spec, credentials } = parseDeclaration({ nodes, ssh, caKeys: "secret-4", backupPassphrase: "secret-5" });
    expect(JSON.stringify(spec)).not.toContain("secret");
    expect(credentials).toEqual({
      passwords: { a: { password: "secret-1", sudoPassword: "secret-2", jumpPassword: "secret-3" } },
      caKeys: ["secret-4"],
      backupPassphrase: "secret-5",
    });
  });

  test.each([
    ["under a misspelt key", { ssh: { pasword: keyLine } }],
    ["with a line break", { ssh: { password: `${keyLine}\n` } }],
    ["in place of a host key", { nodes: { a: { ...nodes.a, hostKey: key } } }],
    ["in place of its path", { ssh: { privateKeyPath: key } }],
  ])("%s are refused, and not repeated", (_, settings) => {
    const { spec, problems } = parseDeclaration({ nodes, ...settings });
    expect(problems).toHaveLength(1);
    expect(JSON.stringify({ spec, problems })).not.toContain(keyLine);
  });
});

test("Pulumi's configuration is decoded, but for a passphrase that looks like JSON and other projects' keys", () => {
  const config = {
    "kubemend:nodes": JSON.stringify(nodes),
    "kubemend:endpoint": "[fd00::1]:6443",
    "kubemend:backupPassphrase": "[1]",
    "other:nodes": "{}",
  };
  expect(settingsFromConfig(config)).toEqual({ nodes, endpoint: "[fd00::1]:6443", backupPassphrase: "[1]" });
});

test.each([
  ["ssh.jump.usr", "user", { ssh: { jump: { host: "gate", usr: "ops" } } }],
  ["ssh.PASSWORD", "password", { ssh: { PASSWORD: "x" } }],
  ["network.gatway", "gateway", { network: { prefix: 24, gatway: "10.0.1.254" } }],
  ["restore.hots", "host", { restore: { file: "etcd.db", hots: "a" } }],
  ["inventory.hots", "host", { inventory: { file: "hosts", hots: "a" } }],
  ["kubemnd:endpoint", "kubemend:endpoint", settingsFromConfig({ "kubemnd:endpoint": "x", "kubemend2:ssh": "x" })],
  ...[
    ["systemReserved.memroy", "memory", { systemReserved: { memroy: "1Gi" } }],
    ["network.prefx", "prefix", { network: { prefx: 24 } }],
    ["before.locl", "local", { before: { run: "true", locl: true } }],
    ["absnet", "absent", { state: "absnet" }],
    ["wroker", "worker", { roles: ["wroker"] }],
  ].map(([typed, meant, node]) => [typed, meant, { nodes: { a: { ...nodes.a, ...node } } }]),
])("%s is taken for %s", (typed, meant, settings) => {
  expect(messages(settings)).toEqual([expect.stringMatching(`${typed}.*Did you mean ${meant}\\?`)]);
});

test("a connection of @pulumi/command is a login, and its keys stay out of the spec", () => {
  const privateKey = "-----BEGIN PRIVATE KEY----- secret";
  const common = { user: "ops", port: 22, hostKey: "ssh-ed25519 AAAAC3Nz", perDialTimeout: 15, dialErrorLimit: 10 };
  const secrets = { privateKey, privateKeyPassword: "secret" };
  const ssh = {
    ...common,
    ...secrets,
    host: "a.test",
    password: undefined,
    proxy: { ...common, ...secrets, host: "gate" },
  };
  const { spec, credentials, problems } = parseDeclaration({
    ssh: { password: "shared" },
    nodes: { a: { ...nodes.a, ssh } },
  });
  expect(problems).toEqual([]);
  expect(spec.nodes[0].login).toEqual({ ...common, host: "a.test", jump: { ...common, host: "gate" } });
  expect(credentials.passwords.a).toEqual({
    ...secrets,
    password: "shared",
    jumpKey: privateKey,
    jumpKeyPassword: "secret",
  });
});

test("a node's commands are kept apart from the spec", () => {
  const after = { run: "secret-2", local: true, environment: { TOKEN: "secret-3" } };
  const { spec, commands } = parseDeclaration({ nodes: { a: { ...nodes.a, before: "secret-1", after } } });
  expect(commands.a).toEqual({ before: { run: "secret-1", local: false, environment: {} }, after });
  expect(JSON.stringify(spec)).not.toContain("secret");
});

test.each([
  [{ ...nodes.a, before: { local: true } }, "before has no command"],
  [{ ...nodes.a, before: ["one", "two"] }, "before must be a map"],
  [{ ...nodes.a, after: { run: "true", environment: { "A;B": "x" } } }, "after.environment"],
  [{ state: "absent", after: "true" }, "after has no address to run at"],
])("the command in %j is refused", (a, message) => {
  expect(messages({ nodes: { a } })).toEqual([expect.stringContaining(message)]);
});
