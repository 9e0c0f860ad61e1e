import { describe, expect, test } from "vitest";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { emptyLedger, PROGRESS_FILE } from "../../../provider/formats/ledger.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { observeRuns } from "../../../provider/observe/runs.ts";
import { render } from "../../../provider/operations/files/render.ts";
import { changeHost } from "../../../provider/operations/files/write.ts";
import { hostRollbackOf, rollbackStep } from "../../../provider/plan/rollback/files.ts";
import { versionsOn } from "../../../provider/plan/rollback/history.ts";
import { sandboxHost } from "../support/sandbox-host.ts";

const host = await sandboxHost();
const { pool, shell } = host;
const write = (name, content?) => ({ path: `/mnt/etc/${name}`, content });

async function repair(...steps) {
  const run = await host.begin();
  for (const writes of steps) await changeHost(run, "w1", { writes, restart: [] });
  return run;
}

/** Plans the host's way back from all its runs, and takes it unless it is refused. */
async function rollBack() {
  const run = await host.begin();
  const runs = await observeRuns(pool, ["w1"]);
  const observed = await pool.read("w1", { files: versionsOn(runs, "w1").flatMap(({ from }) => from ?? []) });
  const cluster = {
    spec: { nodes: [] },
    observed: { hosts: { w1: observed } },
    distro: kubeadm,
    recorded: emptyLedger(""),
  };
  const way = hostRollbackOf(cluster, { node: { name: "w1", roles: [] }, host: observed }, runs);
  const { edits, links } = rollbackStep(cluster, way, false);
  if (way.refusals.length === 0)
    await changeHost(run, "w1", { writes: await render(run, observed, edits), links, restart: [] });
  return [...way.refusals.map(({ found }) => found), ...way.notes].join("\n");
}

test.each([
  ["a removed symbolic link", "echo 1 >a; ln -s a b", [[write("b")]]],
  ["a removed link and its file", "echo 1 >a; ln -s a b", [[write("b"), write("a")]]],
  ["a removed link to a changed file", "echo 1 >a; ln -s a b", [[write("b"), write("a", "2\n")]]],
  ["a removed hard link", "echo 1 >a; ln a b", [[write("b")], [write("a", "2\n")]]],
  ["a file changed under two names", "echo 1 >a; ln -s a b", [[write("b", "2\n")], [write("a", "3\n")]]],
  ["a file changed under two hard links", "echo 1 >a; ln a b", [[write("b", "2\n")], [write("a", "3\n")]]],
  ["a file made through a link", "ln -s a b", [[write("b", "1\n")], [write("a", "2\n")]]],
  ["a new certificate with its link", "echo 1 >a", [[write("x-current.pem", "1\n")]]],
  ["a name with a line break", "echo 1 >'a\nb'", [[write("a\nb", "2\n"), write("c\nd", "3\n")]]],
  ["a file that was empty", ": >a", [[write("a", "1\n")]]],
])("%s goes back to what it was", async (_, setUp, steps) => {
  await host.reset(setUp);
  const before = await host.state();
  await repair(...steps);
  expect(await host.state()).not.toBe(before);
  expect(await rollBack()).toBe("");
  expect(await host.state()).toBe(before);
});

test("a run that found the disk full leaves nothing that a rollback would trust", async () => {
  await host.reset("echo 10.0.1.1:/export /mnt >fstab; cat /dev/zero >/var/lib/filler || true");
  const before = await host.state();
  await expect(repair([write("fstab", "moved\n")])).rejects.toThrow("No space left");
  await shell("rm /var/lib/filler");
  await repair([write("fstab", "moved\n")]);
  expect(await rollBack()).toBe("");
  expect(await host.state()).toBe(before);
});

test.each([
  [": >", "is damaged"],
  ["echo 7 >", "is damaged"],
  ["rm ", "stays, since its copy"],
])("after `%s` on its copy, a file stays and the operator is told", async (harm, told) => {
  await host.reset("echo 1 >a");
  const { folder } = await repair([write("a", "2\n")]);
  await shell(`${harm}${folder}/files/mnt/etc/a`);
  expect(await rollBack()).toContain(told);
  expect(await shell("cat /mnt/etc/a")).toBe("2\n");
});

describe("runs that recorded no hashes", () => {
  const [OLD, NEW] = ["10.0.1.1 a\n10.0.1.2 b\n", "10.0.2.1 a\n10.0.2.2 b\n"];
  const CUT = ["", "10.0.1", "10.0.1.1 a\n"];

  /** Each run has one copy of the file. `last` is the content before the last write, and whether that had followed the move. */
  async function plant(copies, now, last?, followed = false) {
    await host.reset(`printf '${now}' >a`);
    for (const copy of copies) {
      const { folder, ledger } = await host.begin();
      const move = ledger.moves[0].id;
      const record = {
        before: { hash: hashOf(last ?? ""), move: followed ? move : 0 },
        after: { hash: hashOf(now), move },
      };
      const progress = JSON.stringify({ version: 1, restart: [], files: last ? { "/mnt/etc/a": record } : {} });
      await shell(
        `mkdir -p ${folder}/files/mnt/etc; printf '${copy}' >${folder}/files/mnt/etc/a; echo '${progress}' >${PROGRESS_FILE}`,
      );
    }
  }
  const outcome = async () => ({ told: await rollBack(), content: await shell("cat /mnt/etc/a") });

  test.each(CUT)("the copy %j of a run that failed gives way to the next run's", async (cut) => {
    await plant([cut, cut, OLD], NEW, OLD);
    expect(await outcome()).toEqual({ told: "", content: OLD });
  });

  test.each(CUT)("the copy %j of a file that was never written is not put back", async (cut) => {
    await plant([cut], OLD);
    expect(await outcome()).toEqual({ told: expect.stringContaining("is not whole"), content: OLD });
  });

  test.each(CUT)("the only copy %j of a file that was written is refused", async (cut) => {
    await plant([cut], NEW, OLD);
    expect(await outcome()).toEqual({ told: expect.stringContaining("is damaged"), content: NEW });
  });

  test("a whole copy counts though the file has grown in each of two runs", async () => {
    await plant([OLD, `${OLD}c\n`], `${OLD}c\nd\n`, `${OLD}c\n`, true);
    expect(await outcome()).toEqual({ told: "", content: OLD });
  });

  test("a file that was emptied through its second name comes back", async () => {
    await plant([OLD], "", OLD);
    await shell("ln -s a /mnt/etc/b; cd /var/lib/kubemend/runs/*/files/mnt/etc; cp a b");
    expect(await outcome()).toEqual({ told: "", content: OLD });
  });

  test("half a line in the list of new files removes nothing", async () => {
    await plant([OLD], OLD);
    await shell("cd /var/lib/kubemend/runs/*; printf /mnt/etc/a >files.created");
    expect(await outcome()).toEqual({ told: "", content: OLD });
  });
});
