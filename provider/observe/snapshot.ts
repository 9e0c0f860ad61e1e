import { createReadStream, readFileSync } from "node:fs";
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { newestAuthority } from "../analyze/host/certificates.ts";
import { interpretHost } from "../analyze/host/interpret.ts";
import { collecting } from "../clients/collecting.ts";
import { present } from "../collections.ts";
import { isBackupFile, openBackup } from "../formats/backup-file.ts";
import { SNAPSHOT_FILE } from "../formats/backup-places.ts";
import { markOf } from "../formats/certificate.ts";
import { RUNS_FOLDER } from "../formats/ledger.ts";
import { sh } from "../formats/shell.ts";
import { readValues, SnapshotIndex, type SnapshotKeys, type StoredValue } from "../formats/snapshot-index.ts";
import { SnapshotCheck } from "../formats/snapshot.ts";
import type { Host } from "../model/host.ts";
import type { SnapshotState } from "../model/observed.ts";
import type { Probe } from "../model/probe.ts";
import { messageOf, RepairError } from "../problem.ts";
import { localPath } from "../spec/parse.ts";
import type { Credentials, RestoreSpec } from "../spec/spec.ts";
import type { HostPool } from "./host-pool.ts";

/** What a backup holds besides the snapshot. */
export interface BackupDescription {
  readonly createdAt: string;
  readonly hosts: Readonly<Record<string, Probe>>;
}

export function runSnapshotPath(run: string): string {
  return `${RUNS_FOLDER}/${run}/${SNAPSHOT_FILE}`;
}

/** Pulumi trims the file too, and looks for it from the project's folder. */
function passphraseFromFile(project: string): string | undefined {
  const file = process.env.PULUMI_CONFIG_PASSPHRASE_FILE;
  try {
    return file && readFileSync(resolve(project, file), "utf8").trim();
  } catch (error) {
    throw new RepairError(`PULUMI_CONFIG_PASSPHRASE_FILE cannot be read: ${messageOf(error)}`);
  }
}

export function backupPassphrase({ backupPassphrase }: Credentials, project: string): string {
  const { KUBEMEND_BACKUP_PASSPHRASE, PULUMI_CONFIG_PASSPHRASE } = process.env;
  const passphrase =
    backupPassphrase || KUBEMEND_BACKUP_PASSPHRASE || PULUMI_CONFIG_PASSPHRASE || passphraseFromFile(project);
  if (passphrase) return passphrase;
  throw new RepairError("backups need a passphrase: run `pulumi config set --secret kubemend:backupPassphrase`");
}

async function holderOf(pool: HostPool, path: string): Promise<string> {
  const names = Object.keys(pool.hosts);
  const answers = await pool.runOn(names, sh`! test -f ${path} || echo yes`);
  const holder = names.find((_, index) => answers[index]);
  if (!holder) throw new RepairError(`no listed host has ${path}`);
  return holder;
}

/** Takes the first frame of a backup. */
export async function readDescription(
  pool: HostPool,
  frames: AsyncIterator<Buffer, void>,
): Promise<{ hosts: Host[]; savedAt: number }> {
  const { hosts, createdAt } = JSON.parse(String((await frames.next()).value)) as BackupDescription;
  return {
    hosts: Object.entries(hosts).map(([name, probe]) => interpretHost(name, probe, pool.distros)),
    savedAt: Date.parse(createdAt),
  };
}

/** The name of a scheduled backup's folder, or of a run's, outlasts a copy. A file's own date may not. */
function dateOf(path: string, modifiedAt: number): Pick<SnapshotState, "savedAt" | "isDated"> {
  const stamp = /(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z[^/]*(\/[^/]*)?$/.exec(path)?.[0];
  const named = Date.parse(stamp?.replace(/^(....)(..)(.....)(..)(...).*/, "$1-$2-$3:$4:$5") ?? "");
  return Number.isNaN(named) ? { savedAt: modifiedAt } : { savedAt: named, isDated: true };
}

export interface OpenSnapshot extends Pick<SnapshotState, "hosts" | "savedAt" | "isDated"> {
  readonly chunks: AsyncIterable<Buffer>;
}

export async function openSnapshot(pool: HostPool, source: RestoreSpec): Promise<OpenSnapshot> {
  const opened = await openSource(pool, source);
  return { ...opened, chunks: collecting(opened.chunks) };
}

async function openSource(pool: HostPool, { file = "", host, run }: RestoreSpec): Promise<OpenSnapshot> {
  if (/\.(zip|t?gz|xz|zst)$/.test(file)) throw new RepairError("it is compressed, and has to be unpacked first");
  if (host || run) {
    const path = run ? runSnapshotPath(run) : file;
    const connection = pool.connection(host ?? (await holderOf(pool, path)));
    const seconds = await connection.run(sh`stat -L -c %Y -- ${path}`);
    return { chunks: connection.read(sh`cat -- ${path}`), hosts: [], ...dateOf(path, Number(seconds) * 1000) };
  }
  const path = localPath(pool.project, file);
  if (!(await isBackupFile(path)))
    return { chunks: createReadStream(path), hosts: [], ...dateOf(path, (await stat(path)).mtimeMs) };
  const chunks = openBackup(path, backupPassphrase(pool.credentials, pool.project));
  return { chunks, isDated: true, ...(await readDescription(pool, chunks)) };
}

// OKD has a prefix of its own.
const KUBERNETES_KEYS = ["/registry/", "/kubernetes.io/"];
// Missing where ConfigMaps are encrypted at rest; the origin of such a snapshot cannot be told.
export const PUBLISHED_CA = "client-ca-file";

/** Every cluster publishes its CA in ConfigMaps, so a snapshot of this one holds the lines of its PEM. */
export function markOfCluster(hosts: readonly Host[]): string[] {
  return present(hosts.map((host) => newestAuthority(host.cluster ?? "", [host]))).map(markOf);
}

/** Reads a snapshot to its end, and throws unless it is whole and this cluster's. */
async function checkSnapshot(
  pool: HostPool,
  source: RestoreSpec,
  index?: SnapshotIndex,
): Promise<SnapshotState & { hash: string }> {
  const { chunks, ...found } = await openSnapshot(pool, source);
  const [mark] = markOfCluster([...Object.values(pool.hosts), ...found.hosts]);
  const { token } = pool.credentials;
  const [sealed] = token ? present(pool.distros.supported.map(({ markOfToken }) => markOfToken?.(token))) : [];
  const check = new SnapshotCheck([...KUBERNETES_KEYS, PUBLISHED_CA, ...present([mark, sealed])]);
  for await (const chunk of check.watch(chunks)) index?.add(chunk);
  const hash = check.verifiedHash();
  if (!hash) throw new RepairError("it is corrupt or cut short: its SHA-256 trailer does not match");
  if (!KUBERNETES_KEYS.some((prefix) => check.holds(prefix))) throw new RepairError("it holds no Kubernetes data");
  if (mark && !check.holds(mark) && check.holds(PUBLISHED_CA)) {
    throw new RepairError("it is from another cluster: the CA in it is not this cluster's");
  }
  if (sealed && !check.holds(sealed)) throw new RepairError("it was not saved under the token in kubemend:token");
  return { ...found, hash, bytes: check.bytes };
}

export function observeSnapshot(pool: HostPool, source: RestoreSpec): Promise<SnapshotState> {
  return checkSnapshot(pool, source).catch((error: unknown) => ({
    fault: messageOf(error).replace(/\.$/, ""),
    hosts: [],
    bytes: 0,
  }));
}

export interface IndexedSnapshot extends SnapshotState, SnapshotKeys {
  /** Reads the snapshot again for the values of these keys. `copy` sees all of it go by. */
  readonly valuesOf: (
    keys: readonly StoredValue[],
    copy?: (chunk: Buffer) => Promise<unknown>,
  ) => Promise<Map<string, Buffer>>;
}

/** Checks a snapshot, and finds its keys. Throws if it is of no use. */
export async function indexSnapshot(pool: HostPool, source: RestoreSpec): Promise<IndexedSnapshot> {
  const index = new SnapshotIndex();
  const state = await checkSnapshot(pool, source, index);
  const found = index.finish();
  async function* again(copy?: (chunk: Buffer) => Promise<unknown>): AsyncGenerator<Buffer> {
    const check = new SnapshotCheck();
    for await (const chunk of check.watch((await openSnapshot(pool, source)).chunks)) {
      await copy?.(chunk);
      yield chunk;
    }
    if (check.verifiedHash() !== state.hash) throw new RepairError("it has changed while it was read");
  }
  return { ...state, ...found, valuesOf: (keys, copy) => readValues(again(copy), keys) };
}
