import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { raiseRevision } from "../../../provider/operations/etcd/raise-revision.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { localShell } from "../support/local-run.ts";
import { withEtcd } from "../support/real-etcd.ts";

vi.setConfig({ testTimeout: 60_000 });
const folder = scratchFolder();
const MARGIN = 1_000_000_000;

test.each([
  ["a snapshot that was never compacted", { seen: 0, expected: MARGIN + 5 }],
  ["a compacted snapshot, of a cluster that went on", { compact: true, seen: 7 * MARGIN, expected: 8 * MARGIN }],
  ["a database without a hash", { bare: true, seen: 2, expected: MARGIN + 5 }],
  ["a snapshot that was raised before", { twice: true, seen: 0, expected: 2 * MARGIN + 5 }],
])("a real etcd starts beyond the revision of %s", async (name, { compact, bare, twice, seen, expected }) => {
  const [data, file, restored] = ["data", "file", "restored"].map((part) => join(folder, `${name} ${part}`));
  await withEtcd(data, async ({ etcdctl }) => {
    for (const key of ["a", "b", "b", "c"]) await etcdctl("put", key, key.repeat(3000));
    if (compact) await etcdctl("compact", "4", "--physical");
    if (!bare) await etcdctl("snapshot", "save", file);
  });
  if (bare) cpSync(join(data, "member/snap/db"), file);
  if (twice) await raiseRevision(localShell, file, 0);
  expect(await raiseRevision(localShell, file, seen)).toBe(expected);
  // `status` checks every page, and `restore` the hash.
  execFileSync("etcdutl", ["snapshot", "status", file], { stdio: "pipe" });
  execFileSync("etcdutl", ["snapshot", "restore", file, `--data-dir=${restored}`], { stdio: "pipe" });
  await withEtcd(restored, async ({ etcdctl }) => {
    expect((await etcdctl("get", "--prefix", "", "--keys-only")).match(/.+/g)).toEqual(["a", "b", "c"]);
    await expect(etcdctl("get", "a", "--rev=5")).rejects.toThrow("has been compacted");
    expect(JSON.parse(await etcdctl("put", "d", "d", "-w", "json")).header.revision).toBe(expected + 1);
  });
});
