// Where no member has the cluster's data, finds the backups that it could come back from.
import { listBackups } from "../analyze/backups/list.ts";
import { selectKeys } from "../formats/objects/etcd-keys.ts";
import { readRevision } from "../formats/revision.ts";
import { sh } from "../formats/shell.ts";
import { type Backup, type CheckedBackup, type DataLoss, sourceOfBackup } from "../model/backups.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { valueIn } from "../model/workloads.ts";
import { RepairError } from "../problem.ts";
import { withRole } from "../spec/spec.ts";
import { HostPool } from "./host-pool.ts";
import { lifeOf, systemNamespaceKey } from "./life.ts";
import { localBackups } from "./local-backups.ts";
import { attempted, reasonOf, retried } from "./retry.ts";
import { type IndexedSnapshot, indexSnapshot } from "./snapshot.ts";
import { databaseOn } from "./stored-state.ts";

const MOST_LISTED = 10;

type Seen = Pick<Observed, "members" | "api" | "spareData" | "snapshot" | "localBackup">;

/** Throws if a sound backup is of no use all the same. */
type Judge = (snapshot: IndexedSnapshot) => Promise<void>;

async function withRevision(pool: HostPool, backup: CheckedBackup): Promise<CheckedBackup> {
  const { node, path } = backup;
  const revision = node ? await attempted(() => readRevision(databaseOn(pool.connection(node), path))) : undefined;
  return { ...backup, revision: valueIn(revision) };
}

async function verified(pool: HostPool, backup: CheckedBackup, judge?: Judge): Promise<CheckedBackup> {
  try {
    const snapshot = await indexSnapshot(pool, sourceOfBackup(backup));
    await judge?.(snapshot);
    return { ...backup, revision: snapshot.revision, isSound: true };
  } catch (error) {
    return { ...backup, fault: reasonOf(error) };
  }
}

/** Reads them to their ends, newest first, until one is sound. */
async function checked(pool: HostPool, backups: readonly CheckedBackup[], judge?: Judge): Promise<CheckedBackup[]> {
  const done: CheckedBackup[] = [];
  for (const backup of backups.toSorted((left, right) => right.savedAt - left.savedAt)) {
    const hasSound = done.some(({ isSound }) => isSound);
    if (hasSound && done.length >= MOST_LISTED) break;
    done.push(hasSound || backup.fault ? backup : await verified(pool, backup, judge));
  }
  return Promise.all(done.map(async (one) => (one.revision ? one : withRevision(pool, one))));
}

async function inProject(pool: HostPool): Promise<CheckedBackup[]> {
  const files: CheckedBackup[] = [];
  for await (const { path, savedAt, bytes, fault } of localBackups(pool)) files.push({ path, savedAt, bytes, fault });
  return files;
}

/** One round trip for each host, and grep stops at the first match. A file that cannot be read is not among them. */
async function lacking(pool: HostPool, backups: readonly Backup[], text: string): Promise<Backup[]> {
  const byHost = [...Map.groupBy(backups, ({ node = "" }) => node)].map(async ([node, own]) => {
    const search = sh`grep -LasF -e ${text} -- ${own.map(({ path }) => path)} || true`;
    const paths = (await pool.connection(node).run(search, { slow: true })).split("\n");
    return own.filter(({ path }) => paths.includes(path));
  });
  return (await Promise.all(byHost)).flat();
}

/**
 * A member whose folder was emptied founds a cluster again, and serves. That shows in a backup which is older than
 * every Node, has a higher revision, and has another namespace kube-system. An installer that set the cluster up
 * anew under the same CA has written all of etcd's files since.
 */
async function afterEmptying(pool: HostPool, seen: Seen, host: Host): Promise<DataLoss | undefined> {
  const { api, members, localBackup } = seen;
  const setUpAt = Math.min(
    ...(host.components.etcd?.files ?? []).map((path) => host.files[path]?.modifiedAt ?? Infinity),
  );
  const firstNodeAt = Math.min(...(api?.nodes ?? []).map(({ createdAt = 0 }) => createdAt));
  const isEarlier = ({ savedAt }: Backup): boolean => savedAt > setUpAt && savedAt < firstNodeAt;
  const onHosts = listBackups(pool.spec, { hosts: pool.hosts }).filter(isEarlier);
  if (onHosts.length === 0 && !(localBackup && isEarlier(localBackup))) return undefined;
  const life = await retried(() => lifeOf(pool, host.name));
  if (life === undefined) return undefined;
  // An API that is down is too slight a sign for reading a file of any size.
  const local = api || !life ? (await inProject(pool)).filter(isEarlier) : [];
  const key = systemNamespaceKey(pool);
  const judge: Judge = async (snapshot) => {
    const { revision, valuesOf } = snapshot;
    const found = selectKeys(snapshot, (one) => one.key === key);
    if (revision <= (members[host.name]?.status?.revision ?? Infinity) || found.length === 0)
      throw new RepairError("it is no further on than etcd is now");
    if (life && (await valuesOf(found)).get(key)?.includes(life))
      throw new RepairError("it has the data that etcd has now");
  };
  const backups = await checked(pool, [...(life ? await lacking(pool, onHosts, life) : onHosts), ...local], judge);
  return backups.some(({ isSound }) => isSound) ? { isEmptied: true, backups } : undefined;
}

export async function observeDataLoss(pool: HostPool, seen: Seen): Promise<DataLoss | undefined> {
  const { members, spareData, snapshot } = seen;
  const declared = withRole(pool.spec, "etcd");
  const isUnknown = declared.some(({ name }) => !pool.hosts[name] || members[name]?.unknown);
  if (spareData || isUnknown || declared.length === 0) return undefined;
  const holders = Object.values(pool.hosts).filter(
    ({ name, etcdData }) => members[name]?.serving || (etcdData && !members[name]?.damaged),
  );
  const [first] = holders;
  if (first) return holders.every(({ name }) => members[name]?.serving) ? afterEmptying(pool, seen, first) : undefined;
  if (snapshot?.hash) return undefined;
  const found = [...listBackups(pool.spec, { hosts: pool.hosts }), ...(await inProject(pool))];
  return { isEmptied: false, backups: await checked(pool, found) };
}
