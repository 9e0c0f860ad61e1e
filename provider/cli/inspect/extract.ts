// Writes what a backup holds as plain files, for etcd's own tools.
import {
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { FILES_ARCHIVE, SNAPSHOT_FILE } from "../../formats/backup-places.ts";
import { STATE_FOLDER } from "../../formats/ledger.ts";
import { isInside } from "../../formats/paths.ts";
import { sh } from "../../formats/shell.ts";
import type { StoredValue } from "../../formats/snapshot-index.ts";
import { BYTES } from "../../formats/text.ts";
import type { Host } from "../../model/host.ts";
import { HostPool } from "../../observe/host-pool.ts";
import type { IndexedSnapshot } from "../../observe/snapshot.ts";
import { listOf, RepairError } from "../../problem.ts";
import type { RestoreSpec } from "../../spec/spec.ts";

export function checkFolder(folder: string): void {
  const found = statSync(folder, { throwIfNoEntry: false });
  if (found && !(found.isDirectory() && readdirSync(folder).length === 0))
    throw new RepairError(`${folder} exists already. Give a folder that is new or empty.`);
}

function writeFiles(folder: string, { name, files }: Host): void {
  for (const [path, { content }] of Object.entries(files)) {
    if (isInside(path, STATE_FOLDER)) continue;
    const target = join(folder, basename(name), resolve("/", path));
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(target, content, { encoding: BYTES, mode: 0o600 });
  }
}

/** A scheduled backup has the PKI in an archive beside its snapshot. */
async function copyArchive(pool: HostPool, { host, file = "" }: RestoreSpec, folder: string): Promise<void> {
  const path = join(dirname(file), FILES_ARCHIVE);
  const isThere =
    host && basename(file) === SNAPSHOT_FILE && (await pool.connection(host).run(sh`! test -f ${path} || echo yes`));
  if (!isThere) return;
  const chunks = pool.connection(host).read(sh`gzip -t -- ${path} && cat -- ${path}`);
  await pipeline(chunks, createWriteStream(join(folder, FILES_ARCHIVE), { mode: 0o600, flush: true }));
}

/** Nothing appears in the folder unless all does. Returns the values of `keys` too, which saves a further reading. */
export async function extractBackup(
  pool: HostPool,
  source: RestoreSpec,
  snapshot: IndexedSnapshot,
  keys: readonly StoredValue[],
  folder: string,
): Promise<{ values: Map<string, Buffer>; written: string }> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const partial = mkdtempSync(join(folder, ".partial-"));
  process.on("exit", () => rmSync(partial, { recursive: true, force: true }));
  const file = await open(join(partial, SNAPSHOT_FILE), "wx", 0o600);
  const values = await snapshot.valuesOf(keys, (chunk) => file.appendFile(chunk));
  await file.sync();
  await file.close();
  for (const host of snapshot.hosts) writeFiles(partial, host);
  await copyArchive(pool, source, partial);
  const names = readdirSync(partial).sort();
  for (const name of names) renameSync(join(partial, name), join(folder, name));
  return {
    values,
    written: `Wrote ${listOf(names)} to ${folder}. They hold the cluster's secrets, and are not encrypted.`,
  };
}
