// Where etcd has none of the cluster's data to start on, looks for some that it could be rebuilt from.
import { dirname } from "node:path";
import { sparesDatabase } from "../analyze/etcd/damage.ts";
import { present } from "../collections.ts";
import { DamagedData } from "../formats/damaged-data.ts";
import { readStoredState } from "../formats/etcd-data.ts";
import { sh } from "../formats/shell.ts";
import { etcdFoldersOf, type Host } from "../model/host.ts";
import type { SpareData } from "../model/member.ts";
import type { Observed } from "../model/observed.ts";
import { withRole } from "../spec/spec.ts";
import { HostPool } from "./host-pool.ts";
import { lifeOf } from "./life.ts";
import { markOfCluster, PUBLISHED_CA } from "./snapshot.ts";
import { checkDatabase, databaseOn, storedState } from "./stored-state.ts";

/** Nothing, if it is damaged. */
function unlessDamaged<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => {
    if (error instanceof DamagedData) return undefined;
    throw error;
  });
}

async function indexOf(pool: HostPool, node: string, member: string): Promise<number | undefined> {
  const [connection, path] = [pool.connection(node), `${member}/snap/db`];
  return (
    await unlessDamaged(checkDatabase(connection, path).then(() => readStoredState(databaseOn(connection, path))))
  )?.index;
}

/** Data of this cluster's CA, and of another life than the present one. */
async function besideOn(pool: HostPool, host: Host, life: string): Promise<SpareData[]> {
  const { name: node, dataBeside = [] } = host;
  const [mark] = markOfCluster(Object.values(pool.hosts));
  const found = dataBeside.map(async ({ path, modifiedAt }) => {
    const words = ["/namespaces/kube-system", PUBLISHED_CA, mark ?? PUBLISHED_CA, ...(life ? [life] : [])];
    const counting = words.map((word) => sh`grep -acF -m1 -e ${word} ${`${path}/snap/db`} || [ $? = 1 ]`);
    const counts = await pool.connection(node).run(sh`${counting}`, { slow: true });
    const [isKubernetes, publishes, isOurs, isSameLife] = counts.split("\n").map(Number);
    const index = isKubernetes && (isOurs || !publishes) && !isSameLife ? await indexOf(pool, node, path) : undefined;
    if (index === undefined) return [];
    const log = await unlessDamaged(storedState(pool.connection(node), { directory: dirname(path), member: path }));
    return [{ node, path, index, withLog: log !== undefined, leftAt: modifiedAt }];
  });
  return (await Promise.all(found)).flat();
}

async function ownDatabase(pool: HostPool, host: Host, damage: string | undefined): Promise<SpareData[]> {
  const path = `${etcdFoldersOf(host).dataDir}/member`;
  const index = damage && sparesDatabase(damage) ? await indexOf(pool, host.name, path) : undefined;
  return index === undefined ? [] : [{ node: host.name, path, index, withLog: false }];
}

export async function observeSpareData(pool: HostPool, members: Observed["members"]): Promise<SpareData | undefined> {
  const hosts = present(withRole(pool.spec, "etcd").map(({ name }) => pool.hosts[name]));
  if (hosts.some(({ name, layout }) => layout.setsUpHosts || members[name]?.unknown)) return undefined;
  const [sound, another] = hosts.filter(({ name, etcdData }) => etcdData && !members[name]?.damaged);
  const isAlone = sound && !another && members[sound.name]?.serving && members[sound.name]?.members?.length === 1;
  if (sound && !(isAlone && hosts.some(({ dataBeside }) => dataBeside?.length))) return undefined;
  const life = sound ? await lifeOf(pool, sound.name) : "";
  if (life === undefined) return undefined;
  const own = sound
    ? []
    : await Promise.all(hosts.map((host) => ownDatabase(pool, host, members[host.name]?.damaged ?? host.dataFault)));
  // What lies beside damaged data is older than that, and no more than one backup among others.
  const isDamaged = hosts.some(({ name, dataFault }) => members[name]?.damaged ?? dataFault);
  const found = isDamaged && !sound ? own : await Promise.all(hosts.map((host) => besideOn(pool, host, life)));
  return found.flat().sort((left, right) => right.index - left.index)[0];
}
