// The second look at a host on which something does not work.
import { linksOf, partsOf, runtimeUnits, works } from "../analyze/chain.ts";
import { kubeconfigAt } from "../analyze/host/certificates.ts";
import { adminKubeconfigPath, apiPortOf } from "../analyze/host/endpoints.ts";
import { stoppedBalancers } from "../analyze/host/stopped-balancers.ts";
import { listenerAt } from "../analyze/listeners.ts";
import { uniqueBy } from "../collections.ts";
import { hostOf, splitHostPort } from "../formats/address.ts";
import { readVirtualAddresses } from "../formats/balancer.ts";
import { HOSTS_FILE, readHosts } from "../formats/hosts-file.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import type { Chain, ChainLink, Dial, Part } from "../model/chain.ts";
import { COMPONENTS } from "../model/component.ts";
import { etcdFoldersOf, hasAddress, type Host, runsSteadily } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { DEFINE_DIAL } from "../scripts/dial.ts";
import { READ_LOGS } from "../scripts/services.ts";
import type { Spec } from "../spec/spec.ts";
import { HostPool } from "./host-pool.ts";
import { reasonOf } from "./retry.ts";

/** `since` gives, for a link, a time on the host's clock before which its log does not count. */
export function tracesScript(
  host: Host,
  links: readonly ChainLink[],
  since: (link: ChainLink) => number = () => 0,
): Script {
  const traceOf = (link: ChainLink): Script => {
    const component = link === "runtime" || link === "host" ? undefined : host.components[link];
    const stopped = runtimeUnits(host).find((name) => !host.units[name]?.active);
    const unit = component ? component.unit : (stopped ?? runtimeUnits(host).at(-1));
    const from = Math.floor(since(link) / 1000);
    if (unit) return sh`unit_trace ${link} ${unit} ${from} ${component?.files ?? []}`;
    return component ? sh`pod_trace ${link} ${component.dataDir ?? ""} ${from} ${component.files}` : sh``;
  };
  return sh`${[READ_LOGS, ...links.map(traceOf)]} echo "trace host $(age 1)"`;
}

export function readTraces(output: string): Chain["traces"] {
  const traces = valuesAfter("trace", output).map((line) => {
    const [link = "", state = ""] = line.split(" ");
    const age = /^-?\d+$/.test(state) ? Number(state) : undefined;
    return [
      link,
      { stopped: state === "stopped", age, errors: valuesAfter(`error ${link.replace(/[^\w-]/g, "")}`, output) },
    ] as const;
  });
  return Object.fromEntries(traces);
}

type Wanted = Omit<Dial, "outcome">;
type Seen = Pick<Observed, "hosts" | "members" | "apiServers" | "api">;

/** The connections that a component which runs but does not work depends on, to listed hosts that do listen. */
function dialsFor({ nodes }: Spec, seen: Seen, part: Part): Wanted[] {
  const host = seen.hosts[part.node];
  const { flags = {} } = COMPONENTS.flatMap((name) => (name === part.link && host?.components[name]) || [])[0] ?? {};
  if (!host || works(seen, part) || !runsSteadily(host, part.link)) return [];
  const dial = (from: string, url = ""): Wanted[] => {
    const { host: address = "", port = 0 } = splitHostPort(url) ?? {};
    const target = Object.values(seen.hosts).find((one) => one.name !== from && hasAddress(one, address));
    const isDeclared = nodes.some((node) => node.name === target?.name && node.address === address);
    // A server that fails at its start listens only for a moment.
    const isSteady =
      target && ["etcd", "kube-apiserver"].every((name) => !(name in target.startedAt) || runsSteadily(target, name));
    const listens = isDeclared && isSteady && listenerAt(target, target.listeners ?? [], { host: address, port });
    return listens ? [{ from, to: target.name, address, port, needs: part }] : [];
  };
  if (part.link === "kubelet") return dial(host.name, kubeconfigAt(host, flags.kubeconfig)?.server);
  if (part.link === "kube-apiserver")
    return (flags["etcd-servers"] ?? "").split(",").flatMap((url) => dial(host.name, url));
  const peers = part.link === "etcd" ? Object.values(seen.hosts).filter(({ components }) => components.etcd) : [];
  const urlOf = ({ components }: Host): string | undefined =>
    components.etcd?.flags["initial-advertise-peer-urls"]?.split(",")[0];
  return peers.flatMap((peer) => [...dial(host.name, urlOf(peer)), ...dial(peer.name, urlOf(host))]);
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
function vipDials(seen: Seen, host: Host): Wanted[] {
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

function readDisks(output: string): Chain["disks"] {
  const rows = (keyword: string): string[][] => valuesAfter(keyword, output).map((line) => line.split(/\s+/));
  return uniqueBy(rows("bytes"), (row) => row[5]).map(([, , , free, , mount = ""]) => {
    // Some file systems have no fixed number of inodes, and give 0.
    const inodes = rows("inodes").find((row) => row[5] === mount && Number(row[1]) > 0);
    return { mount, freeBytes: Number(free) * 1024, freeInodes: inodes && Number(inodes[3]) };
  });
}

async function readChain(
  pool: HostPool,
  host: Host,
  links: readonly ChainLink[],
  dials: readonly Wanted[],
): Promise<Chain> {
  const places = ["/var/lib", "/var/lib/kubelet", "/var/log", etcdFoldersOf(host).dataDir];
  const output = await pool.connection(host.name).run(sh`
    ${[tracesScript(host, links), DEFINE_DIAL]}
    df -Pk ${places} 2>/dev/null | sed '1d; s/^/bytes /'; df -Pi ${places} 2>/dev/null | sed '1d; s/^/inodes /'
    ${dials.map(({ address, port }, index) => sh`{ said=$(dial ${address} ${port} || dial ${address} ${port}); echo "dialled "${index} $? $said; } &`)}
    wait`);
  return {
    traces: readTraces(output),
    disks: readDisks(output),
    dials: dials.map((dial, index) => ({ ...dial, outcome: outcomeOf(valuesAfter(`dialled ${index}`, output)[0]) })),
  };
}

/** A crash loop shows a process for a moment. */
const JUST_STARTED = 3;

/** A host on which all works is not asked. */
export async function observeChains(pool: HostPool, seen: Seen): Promise<Observed["chains"]> {
  const hosts = pool.spec.nodes.flatMap(({ name, absent }) => (absent ? [] : (seen.hosts[name] ?? [])));
  const dials = hosts.flatMap((host) => [
    ...partsOf(host).flatMap((part) => dialsFor(pool.spec, seen, part)),
    ...vipDials(seen, host),
  ]);
  const chains = hosts.map(async (host) => {
    const own = dials.filter(({ from }) => from === host.name);
    const isTroubled = partsOf(host).some((part) => !works(seen, part, JUST_STARTED));
    if (!isTroubled && own.length === 0) return [];
    const chain = await readChain(pool, host, isTroubled ? linksOf(host) : [], own).catch((error: unknown): Chain => ({
      traces: {},
      disks: [],
      dials: [],
      fault: reasonOf(error),
    }));
    return [[host.name, chain] as const];
  });
  return Object.fromEntries((await Promise.all(chains)).flat());
}
