import { etcdListener, etcdMetricsListener, etcdPeerListener, etcdTls } from "../analyze/host/endpoints.ts";
import { listenerAt } from "../analyze/listeners.ts";
import { hasQuorum } from "../analyze/quorum.ts";
import { commonNameOf, parseCertificate } from "../formats/certificate.ts";
import { DamagedData } from "../formats/damaged-data.ts";
import type { MemberFacts, MemberStatus } from "../model/member.ts";
import { messageOf } from "../problem.ts";
import { activePeersOf, raftMetrics } from "./etcd-peers.ts";
import type { Fleet } from "./host-pool.ts";
import { PermanentError, reasonOf, retried } from "./retry.ts";
import { socketsOf } from "./sockets.ts";
import { storedState } from "./stored-state.ts";

const NOT_SERVING = { serving: false, hears: [], alarms: [], index: 0 };
const DENIED = /permission denied|user name is empty|invalid auth token/i;

async function readServing(
  fleet: Fleet,
  name: string,
): Promise<MemberFacts | { status?: MemberStatus; error: unknown }> {
  return fleet.withEtcd(name, async (etcd) => {
    const [asked, read] = await Promise.allSettled([etcd.status(), etcd.quorumRead()]);
    const status = asked.status === "fulfilled" ? asked.value : undefined;
    if (read.status === "rejected") return { status, error: read.reason as unknown };
    if (asked.status === "rejected") throw asked.reason;
    const [members, alarms] = await Promise.all([etcd.members(), etcd.alarms()]);
    const others = members.filter(({ id }) => id !== asked.value.memberId);
    const hears = others.length > 0 ? await activePeersOf(fleet, name, others) : [];
    return { status, index: asked.value.index, serving: true, members, hears, alarms };
  });
}

/**
 * etcd opens its client port at once, but accepts nothing there until it has had a quorum.
 * A process that is merely slow would leave the later call at its peer port waiting too.
 */
async function evidenceInSockets(fleet: Fleet, name: string): Promise<string | undefined> {
  const host = fleet.host(name);
  const ports = [etcdListener(host), etcdPeerListener(host)];
  const { listeners } = await socketsOf(fleet, name, ports);
  const [client, peer] = ports.map((port) => listenerAt(host, listeners, port));
  if (!client) return "nothing listens at its client URL";
  return client.waiting > 0 && peer?.waiting === 0 ? "it has had no quorum since it started" : undefined;
}

/** Rejects unless the member serves, or its host shows that it does not. */
async function judge(fleet: Fleet, name: string, isLast: boolean): Promise<MemberFacts> {
  const answer = await readServing(fleet, name).catch((error: unknown) => ({ status: undefined, error }));
  if ("serving" in answer) return answer;
  const { status, error } = answer;
  const down = (evidence: string, more: Partial<MemberFacts> = {}): MemberFacts => ({
    ...NOT_SERVING,
    ...(status && { status, index: status.index }),
    down: evidence,
    ...more,
  });
  if (DENIED.test(messageOf(error))) {
    const host = fleet.host(name);
    const own = etcdListener(host).secure ? parseCertificate(etcdTls(host).cert) : undefined;
    const who = own
      ? `the user "${commonNameOf(own)}" of this host's certificate, who needs the role root`
      : "clients without a certificate";
    throw new PermanentError(`it has authentication on (\`auth enable\`), and denies ${who}`);
  }
  if (status?.learner) return down("it is a learner");
  if (/corrupt cluster/.test(messageOf(error)))
    return down("it says that its data is corrupt", { alarms: ["CORRUPT"] });
  // A client port that did not answer has no metrics to give. If they fail, the sockets still tell.
  const hasMetrics = status ?? etcdMetricsListener(fleet.host(name));
  const metrics = hasMetrics && (await raftMetrics(fleet, name).catch(() => undefined));
  if ((metrics?.hasLeader ?? status?.hasLeader) === false) {
    const stored = await storedOn(fleet, name);
    const voters = stored.members?.filter(({ learner }) => !learner) ?? [];
    const hears = metrics?.activePeers ?? [];
    const isElecting = hasQuorum(voters.length, voters.filter(({ id }) => hears.includes(id)).length + 1);
    if (isElecting && !isLast) throw error;
    return { ...down("it says that it has no leader", { hears }), ...stored, ...(status && { index: status.index }) };
  }
  const evidence = status ? undefined : await evidenceInSockets(fleet, name);
  if (evidence) return down(evidence);
  throw error;
}

/** Whether a member serves. It counts as down only on evidence from its own host, and otherwise this rejects. */
export function askMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  return retried((isLast) => judge(fleet, name, isLast));
}

async function storedOn(fleet: Fleet, name: string): Promise<Partial<MemberFacts>> {
  const { etcdData } = fleet.host(name);
  if (!etcdData) return {};
  return retried(() =>
    storedState(fleet.connection(name), etcdData).catch((error: unknown) => {
      if (error instanceof DamagedData) return { damaged: reasonOf(error) };
      throw error;
    }),
  );
}

async function readMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  const host = fleet.host(name);
  const runs = host.startedAt.etcd !== undefined;
  if (runs && !host.components.etcd) throw new Error("it runs, but no manifest or unit of it was found");
  // A program may go by another name.
  const listens = host.components.etcd && listenerAt(host, host.listeners ?? [], etcdListener(host));
  const answer = runs || listens ? await askMember(fleet, name) : { ...NOT_SERVING, down: "it has no process" };
  if (!answer.serving) {
    const stored = answer.members ? {} : await storedOn(fleet, name);
    // etcd does not keep running on such data, so it is our reading that is in doubt.
    if (answer.status && (answer.damaged ?? stored.damaged))
      throw new Error(`it runs, but ${answer.damaged ?? stored.damaged}`);
    return { ...answer, ...stored, ...(answer.status && { index: answer.index }) };
  }
  const ids = Object.values(fleet.hosts).flatMap(({ etcdData }) => etcdData?.memberId ?? []);
  if (ids.every((id) => answer.members?.some((member) => member.id === id))) return answer;
  return { ...answer, removed: (await storedOn(fleet, name)).removed };
}

export async function surveyMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  const found = await readMember(fleet, name).catch(async (error: unknown): Promise<MemberFacts> => {
    // No plan is made, but `adopt` and `status` can still list the members.
    const { members } = await storedOn(fleet, name).catch((): Partial<MemberFacts> => ({}));
    return { ...NOT_SERVING, members, unknown: reasonOf(error) };
  });
  const { nodeOfMember } = fleet.host(name).layout;
  if (!nodeOfMember) return found;
  return { ...found, members: found.members?.map((member) => ({ ...member, name: nodeOfMember(member.name) })) };
}
