import { distroNamed } from "../distros/index.ts";
import type { MemberFacts } from "./facts.ts";
import type { Fleet } from "./fleet.ts";
import { storedState } from "./stored-state.ts";

async function askMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  return fleet.withEtcd(name, async (etcd) => {
    const [status, read] = await Promise.all([etcd.status(), etcd.quorumRead().catch(() => undefined)]);
    const quiet = { status, index: status.index, serving: false, hears: [], alarms: [] };
    if (read === undefined) return quiet;
    const [members, hears, alarms] = await Promise.all([etcd.members(), etcd.heardPeers(), etcd.alarms()]);
    return { ...quiet, serving: true, members, hears, alarms };
  });
}

async function readMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  const { etcdData, startedAt } = fleet.host(name);
  const answer = startedAt.etcd === undefined ? undefined : await askMember(fleet, name).catch(() => undefined);
  const ids = Object.values(fleet.hosts).flatMap((host) => host.etcdData?.memberId ?? []);
  if (answer?.serving && ids.every((id) => answer.members?.some((member) => member.id === id))) return answer;
  const stored = etcdData && (await storedState(fleet.connection(name), etcdData.directory).catch(() => undefined));
  if (answer?.serving) return { ...answer, removed: stored?.removed };
  return { serving: false, hears: [], alarms: [], index: 0, ...stored, ...answer };
}

export async function surveyMember(fleet: Fleet, name: string): Promise<MemberFacts> {
  const found = await readMember(fleet, name);
  const { nodeOfMember } = distroNamed(fleet.host(name).distro);
  if (!nodeOfMember) return found;
  return { ...found, members: found.members?.map((member) => ({ ...member, name: nodeOfMember(member.name) })) };
}
