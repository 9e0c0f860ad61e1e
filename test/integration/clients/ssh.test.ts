import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../../provider/clients/ssh.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

vi.mock("../../../provider/limits.ts", async (original) => ({
  ...(await original()),
  COMMAND_SECONDS: 1,
  TRANSFER_SECONDS: 2,
  LARGEST_OUTPUT: 1024 ** 2,
}));

const project = scratchFolder();
const holder = join(project, "holder");
vi.stubEnv("PATH", `${project}:${process.env.PATH}`);
afterAll(() => void vi.unstubAllEnvs());

/** A stand-in for ssh whose commands never end. As OpenSSH does, it leaves its standard error open and exits with 255. */
function connect(printing = "") {
  const standIn = `#!/bin/sh
    case " $* " in *" -M "*) exec cat;; esac
    trap 'exit 255' TERM
    sleep 600 >/dev/null & echo $! >${holder}
    echo kubemend-ready; ${printing}
    wait`;
  writeFileSync(join(project, "ssh"), standIn, { mode: 0o700 });
  const connection = Connection.open("m1", { login: { host: "node" }, passwords: {}, project });
  onTestFinished(async () => {
    process.kill(Number(readFileSync(holder, "utf8")));
    (await connection).close();
  });
  return connection;
}

test("a command that hangs is given up at its limit, and not taken for a lost connection", async () => {
  await expect((await connect()).run(sh`true`)).rejects.toThrow("m1: a command did not finish within 1 s.");
}, 60_000);

test("so is a transfer", async () => {
  await expect(buffer((await connect()).read(sh`true`))).rejects.toThrow("m1: a command did not finish within 2 s.");
}, 60_000);

test("a command that prints too much is given up", async () => {
  const connection = await connect("head -c 2M /dev/zero");
  await expect(connection.run(sh`true`, { slow: true })).rejects.toThrow("m1: a command printed more than 1 MiB.");
}, 60_000);
