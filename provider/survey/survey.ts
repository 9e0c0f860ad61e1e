import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { present, unique } from "../collections.ts";
import { distroOf } from "../distros/index.ts";
import { surveyInstaller } from "../distros/surveys.ts";
import { splitHostPort } from "../formats/address.ts";
import { usualKeyPaths } from "../formats/certificate.ts";
import { isCore, type NodeSpec, type Spec, withRole } from "../spec/spec.ts";
import { surveyApi } from "./api.ts";
import { findSigner, keysOn, kubeconfigAt } from "./certificates.ts";
import { adminKubeconfigPath, apiPortOf, etcdEndpoint } from "./endpoints.ts";
import { surveyMember } from "./etcd.ts";
import { BACKUP, type Facts, type HostFacts, STACK } from "./facts.ts";
import type { Fleet } from "./fleet.ts";
import { findAtFormerAddresses } from "./former-addresses.ts";
import { surveyInventory } from "./inventory.ts";
import { surveyKits } from "./kit.ts";
import { newestLedger } from "./ledger.ts";
import { surveyNetwork } from "./network.ts";
import { surveySnapshot } from "./snapshot.ts";
import { asMereWorker, isVouchedFor, pretenders } from "./workers.ts";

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

function keyHolders(fleet: Fleet, saved: readonly HostFacts[]): Facts["keyHolders"] {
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
  const holders = keyHolders(fleet, saved);
  const cores = Object.values(fleet.hosts).filter(({ components }) => components.etcd ?? components["kube-apiserver"]);
  const lost = cores.flatMap((host) => host.authorities).filter((ca) => holders[ca.fingerprint]?.length === 0);
  if (lost.length === 0) return holders;
  await readNodes(fleet, fleet.spec.nodes, unique(lost.flatMap(({ path }) => usualKeyPaths(path))));
  return keyHolders(fleet, saved);
}

async function answers(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port, signal: AbortSignal.timeout(3000) });
  const connected = await once(socket, "connect").catch(() => undefined);
  socket.destroy();
  return connected !== undefined;
}

/** Where sshd forbids forwarding, the ports are dialled directly, and if that fails too the host is refused. */
async function chooseRoute(fleet: Fleet, node: NodeSpec): Promise<void> {
  const host = fleet.hosts[node.name];
  if (!host || !isCore(node) || !(await fleet.connection(node.name).forbidsForwarding())) return;
  const port = host.components.etcd ? etcdEndpoint(host).port : apiPortOf(host);
  if (await answers(fleet.addressOf(node), port)) return fleet.dialDirectly(node.name);
  delete fleet.hosts[node.name];
  const found = `its sshd forbids forwarding, and port ${port} does not answer from here.`;
  const remedy = "Set `AllowTcpForwarding local` in its sshd_config.";
  fleet.noAccess[node.name] = { silent: false, problem: { node: node.name, found, remedy } };
}

async function newEndpointAnswers(fleet: Fleet): Promise<boolean | undefined> {
  const master = Object.values(fleet.hosts).find((host) => adminKubeconfigPath(host));
  const declared = splitHostPort(fleet.spec.endpoint ?? "");
  if (!master || !declared) return undefined;
  if (kubeconfigAt(master, adminKubeconfigPath(master))?.server === `https://${fleet.spec.endpoint}`) return undefined;
  return fleet.connection(master.name).canReach(declared.host, declared.port);
}

async function surveyControlPlane(fleet: Fleet, etcdIsDown: Promise<void>): Promise<Pick<Facts, "apiServers" | "api">> {
  const masters = Object.values(fleet.hosts).filter((host) => host.startedAt["kube-apiserver"] !== undefined);
  const distro = distroOf(masters);
  const views = await Promise.all(
    masters.map(({ name }) =>
      fleet
        .withApi(name, async (api) => {
          if (!(await Promise.race([api.assertReady().then(() => true), etcdIsDown]))) return undefined;
          return { name, nodes: (await api.list("/api/v1/nodes", { resourceVersion: "0" })).length };
        })
        .catch(() => undefined),
    ),
  );
  const ready = present(views);
  // An API server is ready on a replaced etcd too, and on an emptied one, which knows almost nothing.
  const retired = newestLedger(fleet.spec, fleet.hosts)?.retired ?? [];
  const isOutdated = ({ name }: { name: string }): number =>
    Number(retired.includes(fleet.host(name).etcdData?.clusterId ?? ""));
  const [best] = ready.toSorted((left, right) => isOutdated(left) - isOutdated(right) || right.nodes - left.nodes);
  const mayDrain = fleet.spec.nodes.some((node) => !node.roles.includes("worker"));
  const api =
    best && (await fleet.withApi(best.name, (api) => surveyApi(api, distro, mayDrain)).catch(() => undefined));
  return { api, apiServers: api ? ready.map(({ name }) => name) : [] };
}

type ClusterFacts = Pick<Facts, "members" | "apiServers" | "api">;

/** An API server that waits for etcd answers nothing, so it gets only a moment once no member is found to serve. */
async function whenEtcdIsDown(spec: Spec, members: Promise<Facts["members"]>): Promise<void> {
  const views = await members.catch((): Facts["members"] => ({}));
  const declared = withRole(spec, "etcd");
  const allSeen = declared.length > 0 && declared.every(({ name }) => name in views);
  const isDown = allSeen && !Object.values(views).some(({ serving }) => serving);
  await (isDown ? sleep(500) : new Promise(() => undefined));
}

async function askServers(fleet: Fleet): Promise<ClusterFacts> {
  const holders = Object.values(fleet.hosts).filter((host) => host.etcdData ?? host.components.etcd);
  const members = Promise.all(holders.map(async ({ name }) => [name, await surveyMember(fleet, name)] as const)).then(
    (pairs) => Object.fromEntries(pairs),
  );
  const [found, controlPlane] = await Promise.all([
    members,
    surveyControlPlane(fleet, whenEtcdIsDown(fleet.spec, members)),
  ]);
  return { members: found, ...controlPlane };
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
  await Promise.all([readNodes(fleet, rememberedAbsentNodes(fleet)), ...nodes.map((node) => chooseRoute(fleet, node))]);
  const [cluster, snapshot, endpointAnswers, kits, inventory, network] = await Promise.all([
    surveyCluster(fleet),
    restore && surveySnapshot(fleet, restore),
    newEndpointAnswers(fleet),
    surveyKits(fleet),
    surveyInventory(fleet),
    surveyNetwork(fleet),
  ]);
  const facts = {
    keyHolders: await findKeys(fleet, snapshot?.hosts ?? []),
    now: Date.now(),
    hosts: { ...fleet.hosts },
    noAccess: { ...fleet.noAccess },
    ...cluster,
    snapshot,
    endpointAnswers,
    kits,
    inventory,
    network,
  };
  return { ...facts, installer: await surveyInstaller(fleet, facts) };
}
