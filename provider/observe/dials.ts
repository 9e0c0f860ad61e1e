// Which connections are tried from which host, when something there does not work.
import { partsOf, works } from "../analyze/chain.ts";
import { kubeconfigAt, kubeletServerOf } from "../analyze/host/certificates.ts";
import { adminKubeconfigPath, apiPortOf } from "../analyze/host/endpoints.ts";
import { stoppedBalancers } from "../analyze/host/stopped-balancers.ts";
import { listenerAt } from "../analyze/listeners.ts";
import { hostOf, splitHostPort } from "../formats/address.ts";
import { readVirtualAddresses } from "../formats/balancer.ts";
import { HOSTS_FILE, readHosts } from "../formats/hosts-file.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import type { Dial, Part } from "../model/chain.ts";
import { type ComponentName, COMPONENTS } from "../model/component.ts";
import { hasAddress, type Host, runsSteadily } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { DEFINE_DIAL } from "../scripts/dial.ts";
import { isControlPlaneOrEtcd, type Spec, withRole } from "../spec/spec.ts";
import type { HostPool } from "./host-pool.ts";
import { REDIRECT_TAG } from "./probe.ts";

export type WantedDial = Omit<Dial, "outcome">;
export type Seen = Pick<Observed, "hosts" | "members" | "apiServers" | "api">;

/** The connections that a component which runs but does not work depends on, to listed hosts that do listen. */
function dialsFor(spec: Spec, seen: Seen, part: Part): WantedDial[] {
  const host = seen.hosts[part.node];
  const { flags = {} } = COMPONENTS.flatMap((name) => (name === part.link && host?.components[name]) || [])[0] ?? {};
  if (!host || works(seen, part) || !runsSteadily(host, part.link)) return [];
  const dial = (from: string, server: ComponentName, url = ""): WantedDial[] => {
    const { host: address = "", port = 0 } = splitHostPort(url) ?? {};
    const target = Object.values(seen.hosts).find((one) => one.name !== from && hasAddress(one, address));
    const isDeclared = spec.nodes.some((node) => node.name === target?.name && node.address === address);
    // A server that fails at its start listens only for a moment.
    const isSteady = target && (!(server in target.startedAt) || runsSteadily(target, server));
    const listens = isDeclared && isSteady && listenerAt(target, target.listeners ?? [], { host: address, port });
    return listens ? [{ from, to: target.name, address, port, needs: part }] : [];
  };
  if (part.link === "kubelet") return dial(host.name, "kube-apiserver", kubeletServerOf(host));
  if (part.link === "kube-apiserver")
    return (flags["etcd-servers"] ?? "").split(",").flatMap((url) => dial(host.name, "etcd", url));
  if (part.link !== "etcd") return [];
  const peers = Object.values(seen.hosts).filter(({ components }) => components.etcd);
  const urlOf = ({ components }: Host): string | undefined =>
    components.etcd?.flags["initial-advertise-peer-urls"]?.split(",")[0];
  // A host that has yet to join needs no connection, but can tell which of two members is cut off.
  const joiners = withRole(spec, "etcd").filter(({ name }) => seen.hosts[name] && !seen.hosts[name].components.etcd);
  return [
    ...peers.flatMap((peer) => [...dial(host.name, "etcd", urlOf(peer)), ...dial(peer.name, "etcd", urlOf(host))]),
    ...joiners.flatMap(({ name }) => dial(name, "etcd", urlOf(host))).map((one) => ({ ...one, needs: undefined })),
  ];
}

/** The addresses that the administrators' kubeconfigs lead to. */
function endpointsOf({ hosts }: Seen): string[] {
  return Object.values(hosts).flatMap((host) => {
    const name = hostOf(kubeconfigAt(host, adminKubeconfigPath(host))?.server ?? "");
    return [
      name,
      ...readHosts(host.files[HOSTS_FILE]?.content ?? "").flatMap(({ address, names }) =>
        names.includes(name) ? address : [],
      ),
    ];
  });
}

/** Whether some other machine has the endpoint's address, which a stopped keepalived would take. */
function vipDials(seen: Seen, host: Host): WantedDial[] {
  return stoppedBalancers(host)
    .flatMap(({ kind, settings }) => (kind === "vip" ? readVirtualAddresses(settings) : []))
    .filter((address) => endpointsOf(seen).includes(address))
    .filter((address) => !Object.values(seen.hosts).some((one) => hasAddress(one, address)))
    .map((address) => ({ from: host.name, address, port: apiPortOf(host) }));
}

function outcomeOf(answer: string | undefined): Dial["outcome"] {
  if (answer?.startsWith("0")) return "open";
  if (answer?.includes("refused")) return "refused";
  return /^124|No route|unreachable|denied|not permitted/.test(answer ?? "") ? "silent" : "unknown";
}

export function dialsOn(spec: Spec, seen: Seen, host: Host): WantedDial[] {
  return [...partsOf(host).flatMap((part) => dialsFor(spec, seen, part)), ...vipDials(seen, host)];
}

/** An address that a run of ours redirects says nothing about its port, and is not dialled. */
export function dialScript(dials: readonly WantedDial[]): Script {
  if (dials.length === 0) return sh``;
  const attempt = ({ address, port }: WantedDial, index: number): Script => sh`
    case $redirects in *${` -d ${address}/`}*) ;; *)
      { said=$(dial ${address} ${port} || dial ${address} ${port}) && code=0 || code=$?; echo "dialled "${index} $code $said; } &
    esac`;
  return sh`
    ${DEFINE_DIAL}
    redirects=$({ iptables-save -t nat; ip6tables-save -t nat; } 2>/dev/null | grep -F -e ${REDIRECT_TAG} || true)
    ${dials.map(attempt)}
    wait`;
}

export function readDials(dials: readonly WantedDial[], output: string): Dial[] {
  return dials.map((dial, index) => ({ ...dial, outcome: outcomeOf(valuesAfter(`dialled ${index}`, output)[0]) }));
}

/** Tries now what a component needs. A host that cannot be read neither dials nor is dialled. */
export async function observeDials(pool: HostPool, part: Part): Promise<Dial[]> {
  const near = pool.spec.nodes.filter((node) => isControlPlaneOrEtcd(node) || node.name === part.node);
  const read = await Promise.all(near.map(({ name }) => pool.peek(name).catch(() => [])));
  const hosts = Object.fromEntries(read.flat().map((host) => [host.name, host]));
  const wanted = dialsFor(pool.spec, { hosts, members: {}, apiServers: [] }, part);
  const tried = [...Map.groupBy(wanted, ({ from }) => from)].map(async ([from, own]) => {
    const output = await pool
      .connection(from)
      .run(dialScript(own))
      .catch(() => "");
    return readDials(own, output);
  });
  return (await Promise.all(tried)).flat();
}
