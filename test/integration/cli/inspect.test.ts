import { execFileSync } from "node:child_process";
import { createReadStream, createWriteStream, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { beforeAll, expect, test } from "vitest";
import { openBackup, sealBackup } from "../../../provider/formats/backup-file.ts";
import { attempt } from "../../lab/process.ts";
import { BACKUP, FIXTURES } from "../../support/formats.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { withEtcd } from "../support/real-etcd.ts";

const folder = scratchFolder();
const at = (name) => join(folder, name);

const inspect = (args, passphrase = BACKUP.passphrase) =>
  attempt(["kubemend", "inspect", ...args], {
    cwd: folder,
    env: { PATH: process.env.PATH, KUBEMEND_BACKUP_PASSPHRASE: passphrase },
  });

beforeAll(async () => {
  await withEtcd(at("data"), async ({ etcdctl }) => {
    const keys = [
      "namespaces/kube-system",
      "minions/m1",
      "secrets/shop/a",
      "secrets/shop/b",
      "example.test/widgets/shop/blue",
    ];
    for (const key of keys) await etcdctl("put", `/registry/${key}`, "x".repeat(2000));
    await etcdctl("snapshot", "save", at("plain.db"));
  });
  // The fixture's snapshot is a stand-in, so its description is sealed again with a real one.
  for (const release of readdirSync(FIXTURES)) {
    const frames = openBackup(join(FIXTURES, release, "backup"), BACKUP.passphrase);
    const description = JSON.parse(String((await frames.next()).value));
    await frames.return();
    await pipeline(
      sealBackup(BACKUP.passphrase, description, createReadStream(at("plain.db"))),
      createWriteStream(at(release)),
    );
  }
});

test("a plain snapshot is looked into with no project, and dated by its file", async () => {
  const { code, stdout } = await inspect(["plain.db"]);
  expect(stdout).toMatch(
    /Nodes: +m1\nTaken: .* or earlier.*\nRevision: +6\n[^]*shop +secrets +2\nshop +widgets.example.test +1/,
  );
  expect(code).toBe(0);
});

test.each(readdirSync(FIXTURES))(
  "a backup of %s gives its snapshot and its PKI, for their owner alone",
  async (release) => {
    const { stdout } = await inspect([release, "--extract", `${release}-out`]);
    expect(stdout).toMatch(/Cluster: +CA .*SHA-256 \w\w:[^]*PKI of: +master1/);
    const [snapshot, key] = ["etcd.db", "master1/etc/kubernetes/pki/ca.key"].map((path) =>
      join(at(`${release}-out`), path),
    );
    expect(readFileSync(snapshot).equals(readFileSync(at("plain.db")))).toBe(true);
    expect(execFileSync("etcdutl", ["snapshot", "status", snapshot], { encoding: "utf8" })).toContain(", 6, ");
    expect(readFileSync(key, "utf8")).toContain("PRIVATE KEY");
    expect([snapshot, key].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
    expect((await inspect([release, "--extract", `${release}-out`])).stderr).toContain("exists already");
    expect((await inspect([release], "another")).stderr).toContain("the passphrase is wrong");
  },
);

test.each([
  ["cut.db", (bytes) => bytes.subarray(0, -100), "corrupt or cut short"],
  ["flipped.db", (bytes) => Buffer.from(bytes).fill(1, 9000, 9001), "corrupt or cut short"],
  ["empty.db", () => "", "corrupt or cut short"],
  ["packed.db.gz", (bytes) => bytes, "it is compressed"],
])("%s is refused, and nothing is written", async (name, spoil, cause) => {
  writeFileSync(at(name), spoil(readFileSync(at("plain.db"))));
  const { code, stderr } = await inspect([name, "--extract", "never"]);
  expect([code, stderr, readdirSync(folder).includes("never")]).toEqual([2, expect.stringContaining(cause), false]);
});
