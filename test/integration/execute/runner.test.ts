import { expect, onTestFinished, test } from "vitest";
import { Connection } from "../../../provider/clients/ssh.ts";
import { startRun } from "../../../provider/engine.ts";
import { readJournal } from "../../../provider/formats/journal.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { startSshd, useSshConfig } from "../support/real-sshd.ts";

const scratch = scratchFolder();

/** One real sshd as the cluster's only master. A step is a title, its owner, and what it does. */
async function master() {
  useSshConfig(scratch);
  const sshd = await startSshd(scratch, {});
  const start = (stages) =>
    startRun({
      spec: { nodes: [{ name: "m1", address: "127.0.0.1", roles: ["etcd"], login: sshd.login }] },
      credentials: { passwords: {} },
      project: sshd.folder,
      command: "up",
      say: () => undefined,
      plan: async () => ({
        observed: { hosts: {}, noAccess: {}, members: {} },
        stages: stages.map((stage) =>
          stage.map(([title, owner, run]) => ({ title, sections: [{ owner }], operation: { run } })),
        ),
      }),
    });
  const connection = await Connection.open("m1", sshd.target);
  onTestFinished(() => connection.close());
  const journalOf = async ({ run }) => readJournal(await connection.run(sh`cat ${`${run.folder}/journal.jsonl`}`));
  return { start, journalOf, connection };
}

test("a resource advances the run to its own last step, and no step runs twice", async () => {
  const { start, journalOf } = await master();
  const done = [];
  const step = (title, owner) => [title, owner, async () => done.push(title)];
  const runner = await start([
    [step("a", "EtcdMember/m1")],
    [step("b", "NodeAddress/m1")],
    [step("c", "EtcdMember/m1")],
    [step("d", "ClusterHealth")],
  ]);
  await runner.advance("NodeAddress/m1");
  expect(done).toEqual(["a", "b"]);
  await Promise.all([runner.advance("EtcdMember/m1"), runner.advance("EtcdMember/m1")]);
  expect(done).toEqual(["a", "b", "c"]);
  await runner.finish();
  expect(await journalOf(runner)).toMatchObject({ outcome: "finished", done: ["a", "b", "c", "d"] });
});

test("a failure lets its stage end, stops the rest, names the resource that owns the step, and frees the lock", async () => {
  const { start, journalOf } = await master();
  const done = [];
  const slowly = () => new Promise((resolve) => setTimeout(resolve, 300)).then(() => done.push("slow"));
  const failing = () => Promise.reject(new Error("it broke"));
  const runner = await start([
    [
      ["fail", "EtcdMember/m1", failing],
      ["slow", "NodeAddress/m1", slowly],
    ],
    [["later", "ClusterHealth", async () => done.push("later")]],
  ]);
  await expect(runner.finish()).rejects.toThrow(/^Step 1 failed \(fail\)\. it broke\n.*`up` again/);
  await expect(runner.advance("NodeAddress/m1")).rejects.toMatchObject({
    byOwner: new Map([["EtcdMember/m1", expect.stringContaining("it broke")]]),
  });
  expect(done).toEqual(["slow"]);
  expect(await journalOf(runner)).toMatchObject({ outcome: "failed", done: ["slow"] });
  await (await start([])).finish();
});

test("a second run is told who holds the lock, and gets it once the first has ended", async () => {
  const { start } = await master();
  const first = await start([]);
  await expect(start([])).rejects.toThrow(/^m1: another run holds the lock: \S+@\S+, since /);
  await first.finish();
  await (await start([])).finish();
});

test("no step runs once the lock is lost on every host", async () => {
  const { start } = await master();
  const done = [];
  const hangUp = async ({ pool }) => {
    pool.close();
    await new Promise((resolve) => setTimeout(resolve, 2000));
  };
  const runner = await start([
    [["cut", "RepairPlan", hangUp]],
    [["later", "ClusterHealth", async () => done.push("later")]],
  ]);
  await expect(runner.finish()).rejects.toThrow("The lock was lost on every host");
  expect(done).toEqual([]);
});
