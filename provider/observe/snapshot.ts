import { createReadStream, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { newestAuthority } from "../analyze/host/certificates.ts";
import { interpretHost } from "../analyze/host/interpret.ts";
import { present } from "../collections.ts";
import { isBackupFile, openBackup } from "../formats/backup-file.ts";
import { markOf } from "../formats/certificate.ts";
import { RUNS_FOLDER } from "../formats/ledger.ts";
import { sh } from "../formats/shell.ts";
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
  return `${RUNS_FOLDER}/${run}/etcd.db`;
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
export async function describedHosts(pool: HostPool, frames: AsyncIterator<Buffer, void>): Promise<Host[]> {
  const { hosts } = JSON.parse(String((await frames.next()).value)) as BackupDescription;
  return Object.entries(hosts).map(([name, probe]) => interpretHost(name, probe, pool.distros));
}

export async function openSnapshot(
  pool: HostPool,
  { file = "", host, run }: RestoreSpec,
): Promise<{ chunks: AsyncIterable<Buffer>; hosts: Host[] }> {
  if (host || run) {
    const path = run ? runSnapshotPath(run) : file;
    return { chunks: pool.connection(host ?? (await holderOf(pool, path))).read(sh`cat -- ${path}`), hosts: [] };
  }
  const path = localPath(pool.project, file);
  if (!(await isBackupFile(path))) return { chunks: createReadStream(path), hosts: [] };
  const chunks = openBackup(path, backupPassphrase(pool.credentials, pool.project));
  return { chunks, hosts: await describedHosts(pool, chunks) };
}

// OKD has a prefix of its own.
const KUBERNETES_KEYS = ["/registry/", "/kubernetes.io/"];
// Missing where ConfigMaps are encrypted at rest; the origin of such a snapshot cannot be told.
export const PUBLISHED_CA = "client-ca-file";

/** Every cluster publishes its CA in ConfigMaps, so a snapshot of this one holds the lines of its PEM. */
export function markOfCluster(hosts: readonly Host[]): string[] {
  return present(hosts.map((host) => newestAuthority(host.cluster ?? "", [host]))).map(markOf);
}

export async function observeSnapshot(pool: HostPool, restore: RestoreSpec): Promise<SnapshotState> {
  try {
    const { chunks, hosts } = await openSnapshot(pool, restore);
    const [mark] = markOfCluster([...Object.values(pool.hosts), ...hosts]);
    const { token } = pool.credentials;
    const [sealed] = token ? present(pool.distros.supported.map(({ markOfToken }) => markOfToken?.(token))) : [];
    const check = new SnapshotCheck([...KUBERNETES_KEYS, PUBLISHED_CA, ...present([mark, sealed])]);
    for await (const chunk of chunks) check.add(chunk);
    const hash = check.verifiedHash();
    if (!hash) throw new RepairError("it is corrupt or cut short: its SHA-256 trailer does not match");
    if (!KUBERNETES_KEYS.some((prefix) => check.holds(prefix))) throw new RepairError("it holds no Kubernetes data");
    if (mark && !check.holds(mark) && check.holds(PUBLISHED_CA)) {
      throw new RepairError("it is from another cluster: the CA in it is not this cluster's");
    }
    if (sealed && !check.holds(sealed)) throw new RepairError("it was not saved under the token in kubemend:token");
    return { hash, hosts, bytes: check.bytes };
  } catch (error) {
    return { fault: messageOf(error).replace(/\.$/, ""), hosts: [], bytes: 0 };
  }
}
