// Workers run other people's code, so what one reports about itself must not decide what happens to other hosts.
import { hostOf } from "../formats/address.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../spec/spec.ts";

type Hosts = Observed["hosts"];

export function isMereWorker(node: NodeSpec, ledger: Ledger | undefined): boolean {
  const roles = [...node.roles, ...(ledger?.nodes[node.name]?.roles ?? [])];
  return roles.length > 0 && roles.every((role) => role === "worker");
}

/** With every master blank, the workers are all that is left to ask. */
function anyCoreIsIntact(spec: Spec, hosts: Hosts): boolean {
  return spec.nodes.some((node) => isControlPlaneOrEtcd(node) && hosts[node.name]?.cluster);
}

export function withoutWorkers(spec: Spec, hosts: Hosts, ledger: Ledger | undefined): Hosts {
  const workers = anyCoreIsIntact(spec, hosts) ? spec.nodes.filter((node) => isMereWorker(node, ledger)) : [];
  return Object.fromEntries(Object.entries(hosts).filter(([name]) => !workers.some((node) => node.name === name)));
}

/** The workers that claim to run etcd or an API server. */
export function unverifiedWorkers(spec: Spec, hosts: Hosts, ledger: Ledger | undefined): NodeSpec[] {
  const others = withoutWorkers(spec, hosts, ledger);
  return spec.nodes.filter(({ name }) => {
    const { etcdData, components = {} } = hosts[name] ?? {};
    return !(name in others) && (etcdData ?? Object.keys(components).some((one) => one !== "kubelet"));
  });
}

export function asMereWorker(host: Host): Host {
  const { kubelet } = host.components;
  return {
    ...host,
    etcdData: undefined,
    components: kubelet ? { kubelet } : {},
    startedAt: kubelet && "kubelet" in host.startedAt ? { kubelet: host.startedAt.kubelet ?? 0 } : {},
  };
}

/** Whether the masters themselves know a node as one of them, as they do one that is to give up its roles. */
export function isVouchedFor(
  { name, address, previousAddress }: NodeSpec,
  { members, api }: Pick<Observed, "members" | "api">,
): boolean {
  const listed = Object.values(members).flatMap((view) => view.members ?? []);
  return (
    Boolean(api?.nodes.some((node) => node.name === name && node.master)) ||
    listed.some(
      (member) =>
        [name, `etcd-${name}`].includes(member.name) ||
        member.peerUrls.some((url) => [address, previousAddress].includes(hostOf(url))),
    )
  );
}
