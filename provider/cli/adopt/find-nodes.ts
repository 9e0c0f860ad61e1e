import { unsupportedCluster } from "../../analyze/distro.ts";
import { assessMembership } from "../../analyze/etcd/membership.ts";
import { withoutApiOf } from "../../analyze/etcd/second-cluster.ts";
import { present } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import type { Observed } from "../../model/observed.ts";
import { describeProblem, describeRefusals, RepairError } from "../../problem.ts";
import { beyond } from "./access.ts";
import type { Contact, Contacts } from "./contacts.ts";
import { Knowledge } from "./discover.ts";

export function parseLogin(login: string): Contact {
  const [, user, host] = /^(?:(\w[\w.@-]*)@)?\[?(\w[\w.:-]*)\]?$/.exec(login) ?? [];
  if (!host || (host.includes(":") && !parseAddress(host))) {
    throw new RepairError(
      `"${login}" is not [USER@]HOST. Another port goes in kubemend:ssh.port, or in your SSH configuration.`,
    );
  }
  return { host, access: beyond({ user }), given: true };
}

/** Judged anew after each reading, since a further host may show which etcd cluster is the real one. */
function withoutSecondApi({ spec }: Contacts, observed: Observed, knowledge: Knowledge): Observed {
  const nodes = spec.nodes.flatMap((node) => {
    const host = observed.hosts[node.name];
    return host ? { ...node, roles: knowledge.identify(host).roles } : [];
  });
  const { splitBrain } = assessMembership({ ...spec, nodes }, observed, knowledge.ledger);
  return withoutApiOf(splitBrain, observed);
}

/** Reads the hosts that were met, then those that they name, until no new one answers. */
async function discover(contacts: Contacts): Promise<Observed> {
  const read = await contacts.read();
  const first = new Knowledge(read, contacts.all);
  const observed = withoutSecondApi(contacts, read, first);
  const knowledge = observed === read ? first : new Knowledge(observed, contacts.all);
  const dialled = knowledge.endpointFloats || !observed.api ? [] : present([knowledge.endpointAddress]);
  const unlisted = knowledge.missing().filter(({ listed }) => !listed);
  const named = [...unlisted.map(({ address }) => address), ...dialled, ...knowledge.possibleMasters];
  return (await contacts.meet(named.map((host) => ({ host, access: {}, given: false }))))
    ? discover(contacts)
    : observed;
}

/** Rejects unless some host is of a cluster that can be repaired, or the stack `hasNodes` already. */
export async function findNodes(contacts: Contacts, first: readonly Contact[], hasNodes: boolean): Promise<Observed> {
  await contacts.meet(first);
  const observed = await discover(contacts);
  const hosts = Object.values(observed.hosts);
  const unsupported = unsupportedCluster(hosts);
  if (unsupported.length > 0) throw new RepairError(describeRefusals(unsupported));
  if (hasNodes || hosts.some(({ distro, etcdData }) => distro ?? etcdData)) return observed;
  const problems = Object.values(observed.noAccess).map(({ problem }) => `\n- ${describeProblem(problem)}`);
  throw new RepairError(
    `no host that could be read is part of a cluster that kubemend knows. Give at least one master that still has its disk.${problems.join("")}`,
  );
}

export function describeBlindSpot({ api, unknownApiServers = {} }: Observed): string {
  const [doubt] = Object.values(unknownApiServers);
  const cause = doubt ? `could not be asked (${doubt})` : "is down";
  return api ? "" : `The API ${cause}, so workers and balancers are listed only if you gave them.`;
}
