import { contradictions } from "../analyze/contradictions.ts";
import { distroOf, hostsOfNodes } from "../analyze/distro.ts";
import { findSigner, keysOn, kubeconfigAt } from "../analyze/host/certificates.ts";
import { adminKubeconfigPath } from "../analyze/host/endpoints.ts";
import { newestLedger } from "../analyze/ledger.ts";
import { asMereWorker, isVouchedFor, pretenders } from "../analyze/workers.ts";
import { present, unique, uniqueBy } from "../collections.ts";
import { splitHostPort } from "../formats/address.ts";
import { usualKeyPaths } from "../formats/certificate.ts";
import { DEFAULT_DATA_DIR, type HostFacts } from "../model/host.ts";
import { BACKUP, type Facts, STACK } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import { type NodeSpec, withRole } from "../spec/spec.ts";
import { surveyApiServers } from "./api-servers.ts";
import { surveyEtcdTools } from "./etcd-tools.ts";
import { surveyMember } from "./etcd.ts";
import { findAtFormerAddresses } from "./former-addresses.ts";
import type { Fleet } from "./host-pool.ts";
import { surveyInventory } from "./inventory.ts";
import { surveyNetwork } from "./network.ts";
import { reasonOf } from "./retry.ts";
import { surveySnapshot } from "./snapshot.ts";
import { surveyKits } from "./software.ts";

async function readNodes(fleet: Fleet, nodes: readonly NodeSpec[], files: readonly string[] = []): Promise<void> {
  const { inventory } = fleet.spec;
  const reachable = nodes.filter((node) => node.address);
  await Promise.all(
    reachable.map((node) =>
      fleet.attempt(node, () =>
        fleet.read(node.name, {
          files: [...node.caKeyPaths, ...files, ...(inventory?.host === node.name ? [inventory.file] : [])],
        }),
      ),
    ),
  );
}

/** `state: absent` may stand alone. Where such a node was, and its key, are then taken from the ledger. */
function rememberedAbsentNodes(fleet: Fleet): NodeSpec[] {
  const { nodes } = fleet.spec;
  const ledger = newestLedger(fleet.spec, fleet.hosts);
  return nodes.flatMap((node) => {
    const { address, hostKey } = ledger?.nodes[node.name] ?? {};
    if (!node.absent || node.address || !address || nodes.some((other) => other.address === address)) return [];
    return [{ ...node, address, login: { ...node.login, hostKey: node.login.hostKey ?? hostKey } }];
  });
}

function holdersOfKeys(fleet: Fleet, saved: readonly HostFacts[]): Facts["keyHolders"] {
  const hosts = Object.values(fleet.hosts);
  const sources: [string, readonly string[]][] = [
    ...hosts.map((host): [string, string[]] => [host.name, keysOn(host)]),
    [STACK, fleet.credentials.caKeys],
    [BACKUP, saved.flatMap(keysOn)],
  ];
  const all = [...hosts, ...saved];
  const fingerprints = unique(all.flatMap(({ certificates }) => present(certificates.map((leaf) => leaf.authority))));
  return Object.fromEntries(
    fingerprints.map((ca) => [ca, sources.filter(([, keys]) => findSigner(ca, all, keys)).map(([name]) => name)]),
  );
}

/** A CA key may lie on any listed host. Hosts that do not use the CA are searched only if it is on none that do. */
async function findKeys(fleet: Fleet, saved: readonly HostFacts[]): Promise<Facts["keyHolders"]> {
  const holders = holdersOfKeys(fleet, saved);
  const cores = Object.values(fleet.hosts).filter(({ components }) => components.etcd ?? components["kube-apiserver"]);
  const lost = cores.flatMap((host) => host.authorities).filter((ca) => holders[ca.fingerprint]?.length === 0);
  if (lost.length === 0) return holders;
  await readNodes(fleet, fleet.spec.nodes, unique(lost.flatMap(({ path }) => usualKeyPaths(path))));
  return holdersOfKeys(fleet, saved);
}

async function newEndpointAnswers(fleet: Fleet): Promise<boolean | undefined> {
  const master = Object.values(fleet.hosts).find((host) => adminKubeconfigPath(host));
  const declared = splitHostPort(fleet.spec.endpoint ?? "");
  if (!master || !declared) return undefined;
  if (kubeconfigAt(master, adminKubeconfigPath(master))?.server === `https://${fleet.spec.endpoint}`) return undefined;
  return fleet.connection(master.name).canReach(declared.host, declared.port);
}

type ClusterFacts = Pick<Facts, "members" | "apiServers" | "unknownApiServers" | "api">;

async function askOnce(fleet: Fleet): Promise<ClusterFacts> {
  const holders = Object.values(fleet.hosts).filter((host) => host.etcdData ?? host.components.etcd);
  const members = Promise.all(holders.map(async ({ name }) => [name, await surveyMember(fleet, name)] as const)).then(
    (pairs) => Object.fromEntries(pairs),
  );
  return { ...(await surveyApiServers(fleet, members)), members: await members };
}

/** A server may have started since its host was read, so facts that contradict each other are read once more. */
async function askServers(fleet: Fleet): Promise<ClusterFacts> {
  const first = await askOnce(fleet);
  if (contradictions(fleet.spec, { ...first, hosts: fleet.hosts }).length === 0) return first;
  await readNodes(
    fleet,
    fleet.spec.nodes.filter((node) => node.name in first.members),
  );
  return askOnce(fleet);
}

/** A member that has lost its manifest or unit may still have its data, in the folders that its siblings use. */
async function findDataLikeSiblings(fleet: Fleet): Promise<void> {
  const nodes = withRole(fleet.spec, "etcd");
  const siblings = present(nodes.map(({ name }) => fleet.hosts[name]?.components.etcd));
  const folders = uniqueBy(siblings, ({ dataDir, walDir }) => [dataDir, walDir].join()).filter(
    ({ dataDir, walDir }) => dataDir !== DEFAULT_DATA_DIR || walDir,
  );
  const search = async (node: NodeSpec): Promise<void> => {
    for (const { dataDir, walDir } of folders) {
      const host = fleet.hosts[node.name];
      if (!host || host.etcdData || host.components.etcd) return;
      await fleet.attempt(node, () => fleet.read(node.name, { dataDir, walDir }));
    }
  };
  await Promise.all(nodes.map(search));
}

/** A worker's own servers are asked only once the masters have said that it is one of them. */
async function surveyCluster(fleet: Fleet): Promise<ClusterFacts> {
  const claimants = pretenders(fleet.spec, fleet.hosts, newestLedger(fleet.spec, fleet.hosts));
  for (const { name } of claimants) {
    fleet.doubted.add(name);
    fleet.hosts[name] = asMereWorker(fleet.host(name));
  }
  const cluster = await askServers(fleet);
  const vouched = claimants.filter((node) => isVouchedFor(node, cluster));
  for (const { name } of vouched) fleet.doubted.delete(name);
  await readNodes(fleet, vouched);
  return vouched.length > 0 ? askServers(fleet) : cluster;
}

/** Reads the hosts, etcd and the API. It writes nothing. */
export async function survey(fleet: Fleet): Promise<Facts> {
  const { nodes, restore } = fleet.spec;
  await readNodes(fleet, nodes);
  await readNodes(fleet, await findAtFormerAddresses(fleet));
  await readNodes(fleet, rememberedAbsentNodes(fleet));
  await findDataLikeSiblings(fleet);
  const failedReads: Problem[] = [];
  const surveyed = surveyCluster(fleet);
  const [cluster, snapshot, endpointAnswers, kits, inventory, network] = await Promise.all([
    surveyed,
    restore && surveySnapshot(fleet, restore),
    newEndpointAnswers(fleet).catch((error: unknown) => {
      failedReads.push({
        found: `Whether ${fleet.spec.endpoint} answers the masters is not known: ${reasonOf(error)}.`,
        remedy: "Start the balancer first, or correct kubemend:endpoint.",
      });
      return undefined;
    }),
    // A master that is declared a worker can serve as a sibling only once the others have vouched for it.
    surveyed.then(() => surveyKits(fleet)),
    surveyInventory(fleet),
    surveyNetwork(fleet),
  ]);
  const keyHolders = await findKeys(fleet, snapshot?.hosts ?? []);
  const distro = distroOf(hostsOfNodes(fleet.spec, { hosts: fleet.hosts, snapshot }), fleet.distros);
  const facts = {
    keyHolders,
    distro,
    now: Date.now(),
    hosts: { ...fleet.hosts },
    noAccess: { ...fleet.noAccess },
    ...cluster,
    failedReads,
    missingEtcdTools: await surveyEtcdTools(fleet, cluster.members, snapshot?.hosts),
    snapshot,
    endpointAnswers,
    kits,
    inventory,
    network,
  };
  return { ...facts, ...(await distro.observe?.(fleet, facts)) };
}
