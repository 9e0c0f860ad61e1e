import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readWalIdentity } from "../../../provider/formats/wal.ts";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { swapDataDir } from "../../../provider/operations/etcd/swap-data-dir.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { withEtcd } from "../support/real-etcd.ts";
import { sandboxHost } from "../support/sandbox-host.ts";

const folder = scratchFolder();
await withEtcd(folder, ({ etcdctl }) => etcdctl("endpoint", "health"));
const head = readFileSync(globSync(join(folder, "member/wal/*.wal"))[0]).subarray(0, 96);
const identity = readWalIdentity(head);
const host = await sandboxHost("m1");
const RUN = "/var/lib/run";
const dataDir = "/mnt/etc/data";

/** Old data in `dataDir` and `walDir`, and new data that is prepared. Only the log's start is real. */
async function prepared(layout, walDir, planned?) {
  await host.reset(`
    ${layout}
    mkdir -p ${dataDir}/member/snap/; echo old >${dataDir}/member/snap/db
    log=${walDir ?? `${dataDir}/member/wal`}; mkdir -p $log/; echo ${head.toString("base64")} | base64 -d >$log/7.wal
    new=${RUN}/work/restored/member; mkdir -p $new/snap $new/wal; echo new >$new/snap/db; echo new >$new/wal/0.wal`);
  const etcdData = { ...identity, directory: dataDir, walDirectory: walDir };
  const hosts = { m1: { components: {}, ...(planned ?? { etcdData }) } };
  return {
    folder: RUN,
    spec: { nodes: [] },
    observed: { hosts, members: {} },
    pool: { ...host.pool, host: () => ({ ...hosts.m1, components: {} }), read: async () => undefined },
  };
}

const filesIn = async (path) => (await host.shell(`cd ${path}; find . -type f | sort`)).match(/.+/g);

describe.each([
  ["the usual layout", ":", undefined],
  ["a data directory that is a link", "mkdir disk; ln -s disk data", undefined],
  ["a member folder that is a link", "mkdir data disk; ln -s ../disk data/member", undefined],
  ["a log folder that is a link", "mkdir -p data/member disk; ln -s /mnt/etc/disk data/member/wal", undefined],
  ["--wal-dir on a mount point", "mkdir log; mount -t tmpfs none log", "/mnt/etc/log"],
  ["--wal-dir naming the usual place", ":", `${dataDir}/member/wal`],
])("with %s", (_, layout, walDir) => {
  const WHOLE = ["./member/snap/db", "./member/wal/7.wal"];

  test("a backup by copy holds the database and the log themselves", async () => {
    await backUp.run(await prepared(layout, walDir), { node: "m1", by: "copy" });
    expect(await filesIn(`${RUN}/etcd-copy`)).toEqual(WHOLE);
  });

  test("new data goes where etcd reads it, and all of the old is set aside", async () => {
    await swapDataDir.run(await prepared(layout, walDir), { node: "m1", dataDir, walDir });
    const log = walDir ?? `${dataDir}/member/wal`;
    expect(await host.shell(`cat ${dataDir}/member/snap/db ${log}/*`)).toBe("new\nnew\n");
    expect(await filesIn("/mnt/etc")).toHaveLength(2);
    expect(await filesIn(`${RUN}/etcd-set-aside.*`)).toEqual(WHOLE);
  });
});

test("a copy that fills the disk leaves nothing that could pass for a backup", async () => {
  const run = await prepared(":", undefined);
  await host.shell(`for file in ${dataDir}/member/wal/8.wal ${RUN}/ballast; do yes | head -c 700000 >$file; done`);
  await expect(backUp.run(run, { node: "m1", by: "copy" })).rejects.toThrow("No space left");
  expect(await host.shell(`ls ${RUN}`)).toBe("ballast\nwork\n");
});

test("a database without a log is copied too", async () => {
  const run = await prepared(":", undefined);
  await host.shell(`rm -r ${dataDir}/member/wal`);
  await backUp.run(run, { node: "m1", by: "copy" });
  expect(await filesIn(`${RUN}/etcd-copy`)).toEqual(["./member/snap/db"]);
});

test.each([
  ["none", { components: { etcd: { dataDir } } }, "holds data that the plan did not see"],
  ["only another folder", {}, "holds data that the plan did not see"],
  ["another member's", { etcdData: { directory: dataDir, memberId: "a1", clusterId: "c1" } }, "holds other data"],
])("data is left alone where the plan saw %s", async (_, planned, message) => {
  const run = await prepared(":", undefined, planned);
  await expect(swapDataDir.run(run, { node: "m1", dataDir })).rejects.toThrow(`${dataDir} ${message}`);
  expect(await host.shell(`cat ${dataDir}/member/snap/db`)).toBe("old\n");
});
