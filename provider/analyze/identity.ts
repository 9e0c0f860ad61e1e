import { commonest, present, unique } from "../collections.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec, Spec } from "../spec/spec.ts";

function etcdAuthority(host: Host): string | undefined {
  const path = host.components.etcd?.flags["peer-trusted-ca-file"];
  return host.authorities.find((authority) => authority.path === path)?.id;
}

/** The hosts that trust another CA than most do. In a tie nobody can tell which are ours, so all are named. */
function outsiders(hosts: readonly Host[], authority: (host: Host) => string | undefined): Host[] {
  const [ours, rival] = commonest(present(hosts.map(authority)));
  return hosts.filter((host) => authority(host) && (rival !== undefined || authority(host) !== ours));
}

function whoItIs(node: NodeSpec, host: Host, foundAt: string | undefined): Problem | undefined {
  if (host.unsupported && node.roles.length > 0) return host.unsupported;
  if (host.nodeName && host.nodeName !== node.name) {
    return {
      found: `the host at ${foundAt ?? node.address} is the Node ${host.nodeName}.`,
      remedy: `Nodes are listed under their Node name: correct the name or the address.`,
    };
  }
  if (
    node.roles.length > 0 &&
    !host.interfaces.some(({ address }) => address === node.address || address === foundAt)
  ) {
    const own = host.interfaces.map(({ address }) => address).join(", ");
    return {
      found: `no interface has the declared address ${node.address}; it has ${own}.`,
      remedy: "Declare the address that the cluster uses, and put one that is only for logging in under ssh.host.",
    };
  }
  return undefined;
}

export function unsupportedNodes({ nodes }: Spec, { hosts }: Observed): Problem[] {
  return nodes.flatMap(({ name, roles, absent }) => {
    const host = roles.length > 0 && !absent ? hosts[name] : undefined;
    const problem = host?.unsupported;
    return problem ? { ...problem, node: name } : [];
  });
}

/** Clones may share a machine id or a host key. Two entries are one machine only if they share its addresses too. */
function listedTwice(nodes: readonly NodeSpec[], observed: Observed): Problem[] {
  const machineOf = ({ name }: NodeSpec): string =>
    JSON.stringify([
      observed.hosts[name]?.machineId,
      observed.hosts[name]?.interfaces.map(({ address }) => address).sort(),
    ]);
  return [...Map.groupBy(nodes, machineOf).values()]
    .filter((same) => unique(same.map(({ address }) => address)).length > 1)
    .map((same) => ({
      node: same.map(({ name }) => name).join(", "),
      found: "these are one machine, reached at several addresses.",
      remedy: "List it once.",
    }));
}

/**
 * Sorts out the hosts that are not who the stack says. They are left out of what was observed, so no step can reach them.
 * For an absent node that is no mistake: another machine may have its address by now.
 */
export function checkIdentities(spec: Spec, observed: Observed): { observed: Observed; refusals: Problem[] } {
  const hostsOf = (nodes: readonly NodeSpec[]): Host[] => present(nodes.map(({ name }) => observed.hosts[name]));
  const listed = spec.nodes.filter((node) => !node.absent && observed.hosts[node.name]);
  const members = hostsOf(listed.filter(({ roles }) => roles.length > 0));
  const foreign = [
    ...outsiders(members, (host) => host.cluster),
    ...outsiders(hostsOf(listed.filter(({ roles }) => roles.includes("etcd"))), etcdAuthority),
  ];
  const ours = members.find((host) => host.cluster && !foreign.includes(host))?.cluster;
  const wrong = spec.nodes.flatMap((node): (Problem & { node: string })[] => {
    const host = observed.hosts[node.name];
    const isForeign =
      host && (foreign.includes(host) || (ours && host.cluster && host.cluster !== ours && node.absent));
    const problem = isForeign
      ? {
          found: `the host at ${node.address} belongs to another cluster: its CA differs from the other nodes'.`,
          remedy: "It is not touched. Declare the address that this node has now.",
        }
      : host && (node.roles.length > 0 || node.absent) && whoItIs(node, host, observed.network?.foundAt[node.name]);
    return problem ? [{ ...problem, node: node.name }] : [];
  });
  const trusted = <T>(byName: Readonly<Record<string, T>>): Record<string, T> =>
    Object.fromEntries(Object.entries(byName).filter(([name]) => !wrong.some(({ node }) => node === name)));
  const barred = wrong.map((problem) => [problem.node, { silent: false, problem }] as const);
  return {
    refusals: listedTwice(listed, observed),
    observed: {
      ...observed,
      hosts: trusted(observed.hosts),
      members: trusted(observed.members),
      noAccess: { ...observed.noAccess, ...Object.fromEntries(barred) },
    },
  };
}
