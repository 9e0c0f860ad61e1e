import { shipFileOf } from "../analyze/backups/timer.ts";
import { contradictions } from "../analyze/contradictions.ts";
import { distroOf, hostsOfNodes } from "../analyze/distro.ts";
import { withDamage } from "../analyze/etcd/damage.ts";
import { findSigner, keysOn, kubeconfigAt } from "../analyze/host/certificates.ts";
import { adminKubeconfigPath } from "../analyze/host/endpoints.ts";
import { newestLedger } from "../analyze/ledger.ts";
import { asMereWorker, isVouchedFor, unverifiedWorkers } from "../analyze/workers.ts";
import { present, unique, uniqueBy } from "../collections.ts";
import { splitHostPort } from "../formats/address.ts";
import { usualKeyPaths } from "../formats/certificate.ts";
import { hashOf } from "../formats/text.ts";
import { DEFAULT_DATA_DIR, type Host } from "../model/host.ts";
import { BACKUP, type Observed, STACK } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import { type NodeSpec, withRole } from "../spec/spec.ts";
import { observeApiServers } from "./api-servers.ts";
import { observeSavedObjects } from "./backup/saved-objects.ts";
import { observeChains } from "./chain.ts";
import { observeDataLoss } from "./data-loss.ts";
import { observeEtcdTools } from "./etcd-tools.ts";
import { observeMember } from "./etcd.ts";
import { findAtFormerAddresses } from "./former-addresses.ts";
import { withHashes } from "./hashes.ts";
import type { HostPool } from "./host-pool.ts";
import { observeInventory, readVariablesOn } from "./inventory.ts";
import { observeLastBackup, observeLocalBackup } from "./local-backups.ts";
import { observeNetwork } from "./network.ts";
import { reasonOf } from "./retry.ts";
import { observeSnapshot } from "./snapshot.ts";
import { observeSoftware } from "./software.ts";
import { observeSpareData } from "./spare-data.ts";

async function readNodes(pool: HostPool, nodes: readonly NodeSpec[], files: readonly string[] = []): Promise<void> {
  const { inventory } = pool.spec;
  const reachable = nodes.filter((node) => node.address);
  await Promise.all(
    reachable.map((node) =>
      pool.attempt(node, async () => {
        const own = [...node.caKeyPaths, ...(inventory?.host === node.name ? [inventory.file] : [])];
        await readVariablesOn(pool, await pool.read(node.name, { files: [...own, ...files] }));
      }),
    ),
  );
}

/** `state: absent` may stand alone. Where such a node was, and its key, are then taken from the ledger. */
function rememberedAbsentNodes(pool: HostPool): NodeSpec[] {
  const { nodes } = pool.spec;
  const ledger = newestLedger(pool.spec, pool.hosts);
  return nodes.flatMap((node) => {
    const { address, hostKey } = ledger?.nodes[node.name] ?? {};
    if (!node.absent || node.address || !address || nodes.some((other) => other.address === address)) return [];
    return [{ ...node, address, login: { ...node.login, hostKey: node.login.hostKey ?? hostKey } }];
  });
}

function holdersOfKeys(pool: HostPool, saved: readonly Host[]): Observed["keyHolders"] {
  const hosts = Object.values(pool.hosts);
  const sources: [string, readonly string[]][] = [
    ...hosts.map((host): [string, string[]] => [host.name, keysOn(host)]),
    [STACK, pool.credentials.caKeys],
    [BACKUP, saved.flatMap(keysOn)],
  ];
  const all = [...hosts, ...saved];
  const ids = unique(all.flatMap(({ certificates }) => present(certificates.map((leaf) => leaf.authority))));
  return Object.fromEntries(
    ids.map((ca) => [ca, sources.filter(([, keys]) => findSigner(ca, all, keys)).map(([name]) => name)]),
  );
}

/** A CA key may lie on any listed host. Hosts that do not use the CA are searched only if it is on none that do. */
async function findKeys(pool: HostPool, saved: readonly Host[]): Promise<Observed["keyHolders"]> {
  const holders = holdersOfKeys(pool, saved);
  const cores = Object.values(pool.hosts).filter(({ components }) => components.etcd ?? components["kube-apiserver"]);
  const lost = cores.flatMap((host) => host.authorities).filter((ca) => holders[ca.id]?.length === 0);
  if (lost.length === 0) return holders;
  await readNodes(pool, pool.spec.nodes, unique(lost.flatMap(({ path }) => usualKeyPaths(path))));
  return holdersOfKeys(pool, saved);
}

async function newEndpointAnswers(pool: HostPool): Promise<boolean | undefined> {
  const master = Object.values(pool.hosts).find((host) => adminKubeconfigPath(host));
  const declared = splitHostPort(pool.spec.endpoint ?? "");
  if (!master || !declared) return undefined;
  if (kubeconfigAt(master, adminKubeconfigPath(master))?.server === `https://${pool.spec.endpoint}`) return undefined;
  return pool.connection(master.name).canReach(declared.host, declared.port);
}

type Servers = Pick<Observed, "members" | "apiServers" | "unknownApiServers" | "api">;

async function askOnce(pool: HostPool): Promise<Servers> {
  const holders = Object.values(pool.hosts).filter((host) => host.etcdData ?? host.components.etcd);
  const members = Promise.all(holders.map(async ({ name }) => [name, await observeMember(pool, name)] as const)).then(
    (pairs) => {
      const views = pairs.map(([, view]) => view);
      pool.hasCutOffMember =
        views.some(({ serving }) => serving) && views.some(({ serving, status }) => !serving && status);
      return Object.fromEntries(pairs);
    },
  );
  const [servers, hashed] = await Promise.all([
    observeApiServers(pool, members),
    members.then((found) => withHashes(pool, found)),
  ]);
  return { ...servers, members: hashed };
}

/** A server may have started since its host was read, so facts that contradict each other are read once more. */
async function askServers(pool: HostPool): Promise<Servers> {
  const first = await askOnce(pool);
  if (contradictions(pool.spec, { ...first, hosts: pool.hosts }).length === 0) return first;
  await readNodes(
    pool,
    pool.spec.nodes.filter((node) => node.name in first.members),
  );
  return askOnce(pool);
}

/** A member that has lost its manifest or unit may still have its data, in the folders that its siblings use. */
async function findDataLikeSiblings(pool: HostPool): Promise<void> {
  const nodes = withRole(pool.spec, "etcd");
  const siblings = present(nodes.map(({ name }) => pool.hosts[name]?.components.etcd));
  const folders = uniqueBy(siblings, ({ dataDir, walDir }) => [dataDir, walDir].join()).filter(
    ({ dataDir, walDir }) => dataDir !== DEFAULT_DATA_DIR || walDir,
  );
  const search = async (node: NodeSpec): Promise<void> => {
    for (const { dataDir, walDir } of folders) {
      const host = pool.hosts[node.name];
      if (!host || host.etcdData || host.components.etcd) return;
      await pool.attempt(node, () => pool.read(node.name, { dataDir, walDir }));
    }
  };
  await Promise.all(nodes.map(search));
}

/** A worker's own servers are asked only once the masters have said that it is one of them. */
async function observeServers(pool: HostPool): Promise<Servers> {
  const claimants = unverifiedWorkers(pool.spec, pool.hosts, newestLedger(pool.spec, pool.hosts));
  for (const { name } of claimants) {
    pool.unverified.add(name);
    pool.hosts[name] = asMereWorker(pool.host(name));
  }
  const cluster = await askServers(pool);
  const vouched = claimants.filter((node) => isVouchedFor(node, cluster));
  for (const { name } of vouched) pool.unverified.delete(name);
  await readNodes(pool, vouched);
  return vouched.length > 0 ? askServers(pool) : cluster;
}

/** Looks into what does not work. */
async function observeFaults(
  pool: HostPool,
  servers: Servers,
  failedReads: Problem[],
): Promise<Servers & Pick<Observed, "chains" | "spareData">> {
  const chains = await observeChains(pool, { ...servers, hosts: pool.hosts });
  const members = withDamage(servers.members, chains);
  const spareData = await observeSpareData(pool, members).catch((error: unknown) => {
    const found = `Whether etcd's folders hold data that it is not using is not known: ${reasonOf(error)}.`;
    return void failedReads.push({ found, remedy: "Mend that. Nothing is repaired on a guess." });
  });
  return { ...servers, members, chains, spareData };
}

async function readHosts(pool: HostPool): Promise<void> {
  await readNodes(
    pool,
    pool.spec.nodes.filter(({ name }) => !(name in pool.hosts)),
  );
  await readNodes(pool, await findAtFormerAddresses(pool));
  await readNodes(pool, rememberedAbsentNodes(pool));
  await findDataLikeSiblings(pool);
}

/** Only what tells which nodes a cluster has. No plan can be made from it. */
export async function observeNodes(pool: HostPool): Promise<Observed> {
  await readHosts(pool);
  const servers = await observeServers(pool);
  const distro = distroOf(hostsOfNodes(pool.spec, { hosts: pool.hosts }), pool.distros);
  return {
    ...servers,
    distro,
    now: Date.now(),
    hosts: { ...pool.hosts },
    noAccess: { ...pool.noAccess },
    keyHolders: {},
  };
}

/** Reads the hosts, etcd and the API. It changes nothing. */
export async function observe(pool: HostPool): Promise<Observed> {
  const { restore } = pool.spec;
  await readHosts(pool);
  const failedReads: Problem[] = [];
  const unchecked = observeServers(pool);
  const [cluster, snapshot, endpointAnswers, installed, network, lastBackup, localBackup] = await Promise.all([
    unchecked.then((servers) => observeFaults(pool, servers, failedReads)),
    restore && observeSnapshot(pool, restore),
    newEndpointAnswers(pool).catch((error: unknown) => {
      failedReads.push({
        found: `Whether ${pool.spec.endpoint} answers the masters is not known: ${reasonOf(error)}.`,
        remedy: "Start the balancer first, or correct kubemend:endpoint.",
      });
      return undefined;
    }),
    // A master that is declared a worker can serve as a sibling only once the others have vouched for it.
    unchecked.then(() => observeSoftware(pool)),
    observeNetwork(pool),
    observeLastBackup(pool),
    observeLocalBackup(pool),
  ]);
  const dataLoss = await observeDataLoss(pool, { ...cluster, snapshot, localBackup }).catch((error: unknown) => {
    const found = `Whether etcd has started over since its backups is not known: ${reasonOf(error)}.`;
    return void failedReads.push({ found, remedy: "Mend that. Nothing is repaired on a guess." });
  });
  const { shipCommand } = pool.credentials;
  const keyHolders = await findKeys(pool, snapshot?.hosts ?? []);
  const known = hostsOfNodes(pool.spec, { hosts: pool.hosts, snapshot });
  // Where every host is new, only the token tells whose snapshot is to be restored.
  const byToken = pool.spec.hasToken && !known.some((host) => host.distro);
  const distro = pool.distros.supported.find((one) => byToken && one.markOfToken) ?? distroOf(known, pool.distros);
  const observed = {
    keyHolders,
    distro,
    now: Date.now(),
    hosts: { ...pool.hosts },
    noAccess: { ...pool.noAccess },
    ...cluster,
    failedReads,
    missingEtcdTools: await observeEtcdTools(pool, cluster.members, snapshot?.hosts),
    snapshot,
    lastBackup,
    localBackup,
    dataLoss,
    savedObjects: await observeSavedObjects(pool, cluster),
    shipHash: shipCommand && hashOf(shipFileOf(shipCommand)),
    endpointAnswers,
    installed,
    inventory: observeInventory(pool),
    network,
  };
  return { ...observed, ...(await distro.observe?.(pool, observed)) };
}
