// The second look at a host on which something does not work.
import { linksOf, partsOf, runtimeUnits, works } from "../analyze/chain.ts";
import { uniqueBy } from "../collections.ts";
import { FSTAB } from "../formats/fstab.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import type { Chain, ChainLink } from "../model/chain.ts";
import { etcdFoldersOf, type Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { READ_LOGS } from "../scripts/services.ts";
import { dialScript, dialsOn, readDials, type Seen, type WantedDial } from "./dials.ts";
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
    // A kubelet's complaint of swap is out of date once that is taken out of fstab.
    const files = [...(component?.files ?? []), ...(link === "kubelet" ? [FSTAB] : [])];
    if (unit) return sh`unit_trace ${link} ${unit} ${from} ${files}`;
    return component ? sh`pod_trace ${link} ${component.dataDir ?? ""} ${from} ${component.files}` : sh``;
  };
  return sh`${[READ_LOGS, ...links.map(traceOf)]} echo "trace host $(age 1)"`;
}

export function readTraces(output: string): Chain["traces"] {
  const traces = valuesAfter("trace", output).map((line) => {
    const [link = "", state = ""] = line.split(" ");
    const age = /^\d+$/.test(state) ? Number(state) : undefined;
    return [
      link,
      { stopped: state === "stopped", age, errors: valuesAfter(`error ${link.replace(/[^\w-]/g, "")}`, output) },
    ] as const;
  });
  return Object.fromEntries(traces);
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
  dials: readonly WantedDial[],
): Promise<Chain> {
  const places = ["/var/lib", "/var/lib/kubelet", "/var/log", etcdFoldersOf(host).dataDir];
  const output = await pool.connection(host.name).run(sh`
    ${tracesScript(host, links)}
    df -Pk ${places} 2>/dev/null | sed '1d; s/^/bytes /'; df -Pi ${places} 2>/dev/null | sed '1d; s/^/inodes /'
    ${dialScript(dials)}`);
  return {
    traces: readTraces(output),
    disks: readDisks(output),
    dials: readDials(dials, output),
  };
}

/** A crash loop shows a process for a moment. */
const JUST_STARTED = 3;

/** A host on which all works is not asked. */
export async function observeChains(pool: HostPool, seen: Seen): Promise<Observed["chains"]> {
  const hosts = pool.spec.nodes.flatMap(({ name, absent }) => (absent ? [] : (seen.hosts[name] ?? [])));
  const dials = hosts.flatMap((host) => dialsOn(pool.spec, seen, host));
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
