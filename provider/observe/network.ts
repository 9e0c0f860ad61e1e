import { newestLedger } from "../analyze/ledger.ts";
import { present, unique } from "../collections.ts";
import { hostOf, isHostAddress, parseAddress } from "../formats/address.ts";
import { NETWORK_FORMATS, OTHER_MANAGERS } from "../formats/network/index.ts";
import { type Script, sh } from "../formats/shell.ts";
import { valuesAfter } from "../formats/text.ts";
import { hasAddress } from "../model/host.ts";
import type { HostNetwork, NetworkState } from "../model/network.ts";
import { shellFile } from "../scripts/load.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { formerAddresses } from "./former-addresses.ts";
import type { HostPool } from "./host-pool.ts";
import { DEFINE_FILES, readFiles } from "./probe.ts";

// Under /run, since a boot ends what these stand for.
/** The script that a timer runs unless it is cancelled. */
export const UNDO_FILE = "/run/kubemend-undo";
/** Notes the virtual addresses that kubemend holds in keepalived's place. */
export const HELD_FOLDER = "/run/kubemend-held";

/** Asks the link who has these addresses, which takes neither a route to them nor a program beside `ip`. */
function askNeighbours(device: string, addresses: readonly string[]): Script {
  if (addresses.length === 0) return sh``;
  return sh`
    for address in ${addresses}; do ip neigh del "$address" dev ${device}; ip neigh replace "$address" dev ${device} use; done 2>/dev/null
    sleep 0.3
    for address in ${addresses}; do ip neigh show to "$address" dev ${device} | grep -q lladdr && echo "taken $address"; done`;
}

const PATTERNS = [
  ...NETWORK_FORMATS.flatMap(({ patterns }) => patterns),
  ...Object.keys(OTHER_MANAGERS).map((path) => `${path}*`),
].join(" ");
const SETTINGS_SCRIPT = sh`${[DEFINE_FILES, shellFile("network.sh", { UNDO_FILE, HELD_FOLDER, PATTERNS })]}`;

export function readHostNetwork(output: string): HostNetwork {
  const all = (keyword: string): string[] => valuesAfter(keyword, output);
  const unused = NETWORK_FORMATS.filter(({ name }) => !all("uses").includes(name));
  const files = Object.entries(readFiles(output)).filter(([path]) => !unused.some(({ reads }) => reads(path)));
  return {
    files: Object.fromEntries(files.map(([path, { content }]) => [path, content])),
    devices: all("device"),
    leased: present(all("leased").map(parseAddress)),
    routes: all("route").flatMap((line) => {
      const [, destination = "", via = "", device = ""] = /^(\S+) via (\S+) dev (\S+)/.exec(line) ?? [];
      const gateway = parseAddress(via);
      return gateway ? [{ destination, gateway, device }] : [];
    }),
    taken: all("taken"),
    undoPending: all("pending").includes("undo"),
    holdsAddresses: all("pending").includes("release"),
  };
}

function foundAt(pool: HostPool, node: NodeSpec): string | undefined {
  const host = pool.hosts[node.name];
  const loggedInElsewhere = node.login.host && !hasAddress(host, node.address);
  return (
    pool.formerAddressesUsed[node.name]?.address ??
    (loggedInElsewhere ? formerAddresses(pool, node).find((address) => hasAddress(host, address)) : undefined)
  );
}

async function surveyHostNetwork(pool: HostPool, node: NodeSpec): Promise<HostNetwork> {
  const old = foundAt(pool, node);
  const device = pool.host(node.name).interfaces.find(({ address }) => address === old)?.device;
  const isFree = (address: string): boolean =>
    isHostAddress(address) && !Object.values(pool.hosts).some((host) => hasAddress(host, address));
  const wanted = unique([node.address, hostOf(pool.spec.endpoint ?? "")]).filter(isFree);
  const asking =
    device && !pool.spec.networkAtNextBoot ? askNeighbours(node.network?.interface ?? device, wanted) : sh``;
  return readHostNetwork(await pool.connection(node.name).run(sh`${[SETTINGS_SCRIPT, asking, sh`true`]}`));
}

export async function observeNetwork(pool: HostPool): Promise<NetworkState> {
  const nodes = pool.spec.nodes.filter(({ name, absent }) => !absent && name in pool.hosts);
  const underWay = newestLedger(pool.spec, pool.hosts)?.moves.some(({ finished }) => !finished);
  const hosts = nodes
    .filter((node) => underWay || node.network)
    .map(async (node) => [node.name, await surveyHostNetwork(pool, node)] as const);
  const found = nodes.map((node) => [node.name, foundAt(pool, node)]).filter(([, address]) => address);
  return {
    foundAt: Object.fromEntries(found) as Record<string, string>,
    contested: nodes.filter(({ name }) => pool.formerAddressesUsed[name]?.contested).map(({ name }) => name),
    hosts: Object.fromEntries(await Promise.all(hosts)),
  };
}
