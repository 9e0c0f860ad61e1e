import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../../provider/clients/ssh.ts";
import { startRun } from "../../../provider/engine.ts";
import { runningCommands, withLockedCommands } from "../../../provider/execute/running-commands.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { CHANGE_LOCK } from "../../../provider/scripts/change-lock.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { startSshd, useSshConfig } from "../support/real-sshd.ts";

vi.mock("../../../provider/limits.ts", async (real) => ({ ...(await real()), COMMAND_SECONDS: 6 }));
vi.setConfig({ testTimeout: 120_000 });
const scratch = scratchFolder();

const UNTIL_TOLD = sh`timeout 100 sh -c 'until [ -e /run/go ]; do sleep 0.2; done'`;

async function host(settings = "") {
  useSshConfig(scratch);
  const sshd = await startSshd(scratch, { settings });
  const tell = () => writeFileSync(join(sshd.folder, "run/go"), "");
  onTestFinished(tell);
  const open = async () => {
    const connection = await Connection.open("m1", sshd.target);
    onTestFinished(() => connection.close());
    return connection;
  };
  /** A run whose one step is this script. */
  const run = async (script, { roles = ["etcd"], say = () => undefined, planned = () => undefined } = {}) => {
    const operation = { run: ({ pool }) => pool.connection("m1").run(script) };
    const runner = await startRun({
      spec: { nodes: [{ name: "m1", address: "127.0.0.1", roles, login: sshd.login }] },
      credentials: { passwords: {} },
      project: sshd.folder,
      command: "up",
      say,
      plan: async () => (
        planned(),
        {
          observed: { hosts: {}, noAccess: {}, members: {} },
          stages: [[{ title: "copy the data", sections: [], operation }]],
        }
      ),
    });
    await runner.finish();
  };
  return { ...sshd, tell, open, run };
}

test("a command that outlives its limit holds up the next run until it ends, and is named", async () => {
  const { run, tell, folder } = await host("MaxSessions 2");
  await expect(run(sh`${UNTIL_TOLD}; touch /run/ended`)).rejects.toThrow("did not finish within 6 s");
  const cause = /process \d+, a command of run \S+, step 1 \(copy the data\)/;
  await expect(run(sh`true`)).rejects.toThrow(new RegExp(`m1: after 6 s.*${cause.source}. Nothing was changed`));
  const said = [];
  const planned = vi.fn(() => existsSync(join(folder, "run/ended")));
  await run(sh`true`, { say: (text) => (said.push(text), tell()), planned });
  expect(said[0]).toMatch(cause);
  expect(planned).toHaveReturnedWith(true);
  expect(readdirSync(join(folder, "run/kubemend"))).toEqual([]);
});

test("a command keeps its input, output and failure, and a daemon that it starts holds nothing", async () => {
  const connection = await (await host()).open();
  await withLockedCommands("it's $(step) 1", async () => {
    expect(await connection.run(sh`cat # a comment`, { input: [Buffer.from("in")] })).toBe("in");
    await expect(connection.run(sh`(exit 3); echo on`)).rejects.toThrow("exit code 3");
    expect(await connection.run(sh`cat /run/kubemend/*`)).toBe("it's $(step) 1\n");
    await connection.run(sh`${UNTIL_TOLD} >/dev/null 2>&1 &`);
  });
  expect(await runningCommands(connection)).toEqual([]);
});

test("a change that no run has started is named by its lock", async () => {
  const { open } = await host();
  const connection = await open();
  await connection.read(sh`${CHANGE_LOCK}; echo held; ${UNTIL_TOLD}`).next();
  expect(await runningCommands(connection)).toEqual(["the process that holds /var/lib/kubemend/change.lock"]);
});

test("a step's script may be empty", async () => {
  const connection = await (await host()).open();
  expect(await withLockedCommands("a step", () => connection.run(sh`${[]}`))).toBe("");
});
