import {
  etcdListener,
  etcdMetricsListener,
  etcdPeerListener,
  etcdTls,
  trustsNobody,
} from "../analyze/host/endpoints.ts";
import { lostFiles } from "../analyze/host/needed-files.ts";
import { listenerAt } from "../analyze/listeners.ts";
import { hasQuorum } from "../analyze/quorum.ts";
import type { EtcdClient } from "../clients/etcd.ts";
import { commonNameOf, parseCertificate } from "../formats/certificate.ts";
import { DamagedData } from "../formats/damaged-data.ts";
import { type Host, runsSteadily } from "../model/host.ts";
import type { MemberState, MemberStatus } from "../model/member.ts";
import { messageOf, PermanentError } from "../problem.ts";
import { peersAndStorageOf, raftMetrics } from "./etcd-peers.ts";
import type { HostPool } from "./host-pool.ts";
import { reasonOf, retried } from "./retry.ts";
import { socketsOf } from "./sockets.ts";
import { checkDatabase, databaseOf, storedState } from "./stored-state.ts";

const NOT_SERVING = { serving: false, activePeers: [], alarms: [], index: 0 };
const DENIED = /permission denied|user name is empty|invalid auth token/i;

async function readServing(
  pool: HostPool,
  name: string,
): Promise<MemberState | { status?: MemberStatus; error: unknown }> {
  let withoutQuorum: MemberStatus | undefined;
  const ask = async (etcd: EtcdClient): Promise<MemberState> => {
    const [asked, read] = await Promise.allSettled([etcd.status(), etcd.quorumRead()]);
    // Under this alarm no read is answered. The list of alarms takes a quorum as well, and stands in for it.
    if (read.status === "rejected" && !/corrupt cluster/.test(messageOf(read.reason))) {
      withoutQuorum = asked.status === "fulfilled" ? asked.value : undefined;
      throw read.reason;
    }
    if (asked.status === "rejected") throw asked.reason;
    const status = asked.value;
    const listed = etcd.members();
    const others = listed.then((all) => all.filter(({ id }) => id !== status.memberId));
    const [members, alarms, measured] = await Promise.all([
      listed,
      etcd.alarms(),
      peersAndStorageOf(pool, name, others),
    ]);
    return { status, index: status.index, serving: true, members, alarms, ...measured };
  };
  return pool.withEtcd(name, ask).catch((error: unknown) => ({ status: withoutQuorum, error }));
}

/**
 * etcd opens its client port at once, but accepts nothing there until it has had a quorum.
 * A process that is merely slow would leave the later call at its peer port waiting too.
 */
async function evidenceInSockets(pool: HostPool, name: string): Promise<string | undefined> {
  const host = pool.host(name);
  const ports = [etcdListener(host), etcdPeerListener(host)];
  const { listeners } = await socketsOf(pool, name, ports);
  const [client, peer] = ports.map((port) => listenerAt(host, listeners, port));
  if (!client) return "nothing listens at its client URL";
  return client.waiting > 0 && peer?.waiting === 0 ? "it has had no quorum since it started" : undefined;
}

/** Rejects unless the member serves, or its host shows that it does not. */
async function judge(pool: HostPool, name: string, isLast: boolean): Promise<MemberState> {
  const answer = await readServing(pool, name);
  if ("serving" in answer) return answer;
  const { status, error } = answer;
  const down = (evidence: string, more: Partial<MemberState> = {}): MemberState => ({
    ...NOT_SERVING,
    ...(status && { status, index: status.index }),
    down: evidence,
    ...more,
  });
  if (DENIED.test(messageOf(error))) {
    const host = pool.host(name);
    const own = etcdListener(host).secure ? parseCertificate(etcdTls(host).cert) : undefined;
    const who = own
      ? `the user "${commonNameOf(own)}" of this host's certificate, who needs the role root`
      : "clients without a certificate";
    throw new PermanentError(`it has authentication on (\`auth enable\`), and denies ${who}`);
  }
  if (status?.learner) return down("it is a learner");
  // A client port that did not answer has no metrics to give. If they fail, the sockets still tell.
  const hasMetrics = status ?? etcdMetricsListener(pool.host(name));
  const metrics = hasMetrics && (await raftMetrics(pool, name).catch(() => undefined));
  if ((metrics?.hasLeader ?? status?.hasLeader) === false) {
    const stored = await storedOn(pool, name);
    const voters = stored.members?.filter(({ learner }) => !learner) ?? [];
    const activePeers = metrics?.activePeers ?? [];
    const isElecting = hasQuorum(voters.length, voters.filter(({ id }) => activePeers.includes(id)).length + 1);
    if (isElecting && !isLast) throw error;
    return {
      ...down("it says that it has no leader", { activePeers }),
      ...stored,
      ...(status && { index: status.index }),
    };
  }
  const evidence = status ? undefined : await evidenceInSockets(pool, name);
  if (evidence) return down(evidence);
  throw error;
}

/** Whether a member serves. It counts as down only on evidence from its own host, and otherwise this rejects. */
export function askMember(pool: HostPool, name: string): Promise<MemberState> {
  return retried((isLast) => judge(pool, name, isLast));
}

/** Like `askMember`, but never rejects. Unlike `observeMember`, it trusts no earlier look at the host's processes. */
export function memberNow(pool: HostPool, name: string): Promise<MemberState> {
  return askMember(pool, name).catch((error: unknown) => ({ ...NOT_SERVING, unknown: reasonOf(error) }));
}

async function storedOn(pool: HostPool, name: string): Promise<Partial<MemberState>> {
  const host = pool.host(name);
  const { etcdData } = host;
  if (!etcdData) return {};
  const connection = pool.connection(name);
  const asDamage = (error: unknown): Partial<MemberState> => {
    if (error instanceof DamagedData) return { damaged: reasonOf(error) };
    throw error;
  };
  const reads = [
    () => storedState(connection, etcdData).catch(asDamage),
    ...(runsSteadily(host, "etcd")
      ? []
      : [() => checkDatabase(connection, databaseOf(etcdData)).then(() => ({}), asDamage)]),
  ];
  return (await Promise.all(reads.map((read) => retried<Partial<MemberState>>(read)))).reduce((all, one) => ({
    ...one,
    ...all,
  }));
}

/** etcd reads its certificates at every handshake. */
function barsCalls(host: Host): string | undefined {
  const { flags = {} } = host.components.etcd ?? {};
  if (!host.components.etcd || !/https:/.test(flags["listen-client-urls"] ?? "")) return undefined;
  const lost = lostFiles(host).find(({ component, kind }) => component === "etcd" && kind !== "settings");
  if (lost) return `${lost.path} ${lost.defect}`;
  return trustsNobody(host, flags["trusted-ca-file"]) ? `its CA ${flags["trusted-ca-file"]} is out of date` : undefined;
}

/** A member whose certificates are wrong may answer all the same. If it does not, they are the evidence. */
async function askUnlessBarred(pool: HostPool, name: string): Promise<MemberState> {
  const bar = barsCalls(pool.host(name));
  if (!bar) return askMember(pool, name);
  return judge(pool, name, true).catch(() => ({
    ...NOT_SERVING,
    down: `it takes no call: ${bar}`,
    cannotBeAsked: true,
  }));
}

async function readMember(pool: HostPool, name: string): Promise<MemberState> {
  const host = pool.host(name);
  const runs = host.startedAt.etcd !== undefined;
  if (runs && !host.components.etcd) throw new Error("it runs, but no manifest or unit of it was found");
  // A program may go by another name.
  const listens = host.components.etcd && listenerAt(host, host.listeners ?? [], etcdListener(host));
  const answer = runs || listens ? await askUnlessBarred(pool, name) : { ...NOT_SERVING, down: "it has no process" };
  if (!answer.serving) {
    const stored = answer.members ? {} : await storedOn(pool, name);
    // etcd does not keep running on such data, so it is our reading that is in doubt.
    if (answer.status && (answer.damaged ?? stored.damaged))
      throw new Error(`it runs, but ${answer.damaged ?? stored.damaged}`);
    return { ...answer, ...stored, ...(answer.status && { index: answer.index }) };
  }
  const ids = Object.values(pool.hosts).flatMap(({ etcdData }) => etcdData?.memberId ?? []);
  if (ids.every((id) => answer.members?.some((member) => member.id === id))) return answer;
  return { ...answer, removed: (await storedOn(pool, name)).removed };
}

export async function observeMember(pool: HostPool, name: string): Promise<MemberState> {
  const found = await readMember(pool, name).catch(async (error: unknown): Promise<MemberState> => {
    // No plan is made, but `adopt` and `status` can still list the members.
    const { members } = await storedOn(pool, name).catch((): Partial<MemberState> => ({}));
    return { ...NOT_SERVING, members, unknown: reasonOf(error) };
  });
  const { nodeOfMember } = pool.host(name).layout;
  if (!nodeOfMember) return found;
  return { ...found, members: found.members?.map((member) => ({ ...member, name: nodeOfMember(member.name) })) };
}
