import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { DISTROS } from "../../../provider/distros/index.ts";
import { observePeerPort } from "../../../provider/observe/peer-port.ts";
import { observeSoftware } from "../../../provider/observe/software.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../../unit/support/cluster.ts";

const SOUND = {
  "dpkg-query": '[ "$1" = -W ] && echo "package kubelet 1.34" || { echo "kubelet: ${0%/*}/kubelet"; exit 1; }',
  kubelet: "",
  containerd: `printf 'disabled_plugins = ["cri"]\\n  password = "hunter2"\\n'`,
  ctr: 'case "$*" in *images*) printf "pause:3\\nsha256:00\\n";; esac',
};

/** Observes a blank worker whose scripts run on this machine, with stand-ins for these programs. */
async function softwareWith(programs) {
  const folder = mkdtempSync(join(tmpdir(), "kubemend-software-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, body] of Object.entries({ ...SOUND, ...programs }))
    writeFileSync(join(folder, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  const env = { PATH: `${folder}:/usr/bin:/bin` };
  const run = ({ source }) =>
    promisify(execFile)("sh", ["-ec", source], { env }).then(
      ({ stdout }) => stdout,
      ({ stderr }) => Promise.reject(new Error(stderr)),
    );
  const cluster = new Cluster({ masters: 1 }).wipe("worker1");
  const { spec } = parseDeclaration({ nodes: cluster.nodes });
  return (
    await observeSoftware({ spec, distros: DISTROS, hosts: cluster.observed().hosts, connection: () => ({ run }) })
  ).worker1;
}

test("programs are listed with their packages, and of the runtime's settings only what matters", async () => {
  const software = await softwareWith({});
  expect(software.files.find(({ path }) => path.endsWith("/kubelet")).package).toBe("kubelet 1.34");
  expect(software.images).toEqual(["pause:3"]);
  expect(software.runtime.settings.containerd.withoutCri).toContain("disabled_plugins");
  expect(JSON.stringify(software)).not.toContain("hunter2");
});

test.each([
  ["dpkg-query", "echo broken >&2; exit 2", "files", "broken"],
  ["dpkg-query", '[ "$1" = -W ] || exit 2', "files", "which packages own"],
  ["find", "echo broken >&2; exit 1", "files", "broken"],
  ["stat", "echo broken >&2; exit 1", "files", "broken"],
  ["ctr", "echo broken >&2; exit 1", "images", "broken"],
])("a failing %s gives its error, and no list", async (program, body, list, error) => {
  const software = await softwareWith({ [program]: body });
  expect(software[list]).toBeUndefined();
  expect(software[`${list}Fault`]).toContain(error);
});

test("a runtime that cannot show its settings gives its error, and no driver", async () => {
  const { runtime } = await softwareWith({ containerd: "echo bad toml >&2; exit 1" });
  expect(runtime.settings.containerd).toEqual({ fault: expect.stringContaining("bad toml") });
});

async function reaches(host, port) {
  const socket = connect(port, host);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Both hosts are this machine's loopback. `canReach` stands in for the member's dialling. */
async function dialling(canReach) {
  const address = "127.0.0.1";
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  const site = (name, components) => ({
    node: { name, address, roles: ["etcd"] },
    host: { components, interfaces: [{ address }] },
  });
  const etcd = { flags: { "initial-advertise-peer-urls": `https://${address}:${port}` } };
  const pool = {
    connection: () => ({ start: ({ source }) => spawn("sh", ["-ec", source]), canReach, keepOpen: async () => {} }),
  };
  const failed = await observePeerPort(pool, site("new", {}), [site("old", { etcd })]);
  return { failed, isLeftOpen: await reaches("127.0.0.1", port) };
}

test("something listens at a newcomer's peer port for just as long as it is dialled", async () => {
  expect(await dialling(reaches)).toEqual({ failed: [], isLeftOpen: false });
});

test.each([
  ["a refusal", async () => false, true],
  ["silence", async (host) => (host === "localhost" ? false : Promise.reject(new Error("no answer"))), true],
  ["a host that cannot dial at all", () => Promise.reject(new Error("no bash")), false],
])("whether %s means that the port is blocked", async (_, canReach, blocked) => {
  expect((await dialling(canReach)).failed).toMatchObject([{ from: "old", to: "new", blocked }]);
});
