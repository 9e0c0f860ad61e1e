import { hostOf } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { addressIn, HOSTS_FILE, type HostsEntry, readHosts } from "../../formats/hosts-file.ts";
import type { NodeChanges } from "../../formats/node-changes.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { FileEdit } from "../../model/edits.ts";
import type { Host } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { isMereWorker } from "../workers.ts";
import { type FileContext, mapFor, nodeChangesAt } from "./context.ts";

export function isHostsFile({ distro }: ClusterState, path: string): boolean {
  return path === HOSTS_FILE || Boolean(distro.hostsBlock?.copies.includes(path));
}

function endpointAddressIn({ endpoint = "" }: ClusterState, content: string): string | undefined {
  return addressIn(content, hostOf(endpoint));
}

/** Where the endpoint is a name for one of the masters, it passes to another when that one leaves. */
function handOverEndpoint(
  cluster: ClusterState,
  content: string,
  { joined, left, nodeList }: NodeChanges,
  was?: string,
): Change[] {
  const address = endpointAddressIn(cluster, content);
  const masters = nodeList.filter(({ role }) => role === "control-plane");
  const leaves = left.some((one) => one.role === "control-plane" && [address, was].includes(one.address));
  const heir = masters.find((one) => !joined.includes(one) && one.name in cluster.observed.hosts) ?? masters[0];
  if (!leaves || !heir || masters.some((one) => one.address === address)) return [];
  return [{ kind: "point-name", name: hostOf(cluster.endpoint ?? ""), address: heir.address }];
}

/** A worker can give itself any hostname, so that counts only in its own files, and never against a declared name. */
function addressesByName({ cluster, host }: FileContext, listed: readonly NodeSpec[]): Record<string, string> {
  const hostnames = listed.flatMap((node) => {
    const hostname = cluster.observed.hosts[node.name]?.hostname;
    const counts = node.name === host.name || !isMereWorker(node, cluster.recorded);
    return hostname && counts ? [[hostname, node.address] as const] : [];
  });
  return Object.fromEntries([
    ...hostnames,
    ...listed.map(({ name, address }) => [name.toLowerCase(), address] as const),
  ]);
}

export function hostsFileChanges(context: FileContext): Change[] {
  const { cluster, host, path } = context;
  const { spec } = cluster;
  const content = host.files[path]?.content ?? "";

  const listed = spec.nodes.filter((node) => !node.absent && node.address);
  const known = addressesByName(context, listed);
  // Names need no running node, so they never wait for the joins.
  const nodeChanges = nodeChangesAt({ ...context, nodeLists: true });
  const inFile = new Set(readHosts(content).flatMap(({ names }) => names));
  const { markers, comment } = cluster.distro.hostsBlock ?? {};
  const hasBlock = markers !== undefined && content.includes(markers[0]);
  const listsNodes = hasBlock || spec.nodes.some(({ name }) => name !== host.name && inFile.has(name.toLowerCase()));
  const entry = ({ name, address }: { name: string; address: string }): HostsEntry => ({
    address,
    names: [name.toLowerCase()],
  });
  const joined = new Set(nodeChanges.joined.map(({ name }) => name));
  const add = listsNodes ? listed.filter(({ name }) => joined.has(name)).map(entry) : [];
  const map = mapFor(context);
  const gone = nodeChanges.left.filter(({ name }) => !listed.some((node) => node.name === name)).map(entry);
  const moving: Change = { kind: "move-hosts", map, known };
  return [
    moving,
    ...handOverEndpoint(cluster, applyTextChanges(content, [moving]), nodeChanges, endpointAddressIn(cluster, content)),
    ...(hasBlock && comment ? [{ kind: "hosts-block", markers, comment, entries: add } as const] : []),
    {
      kind: "list-hosts",
      add,
      drop: gone.map(({ address, names }) => ({ names, address: map[address] ?? address })),
      peers: listed.map(({ name }) => name.toLowerCase()),
    },
  ];
}

/** Whether an edit makes the endpoint's name lead elsewhere. A kubelet would stay on its dead connection for a minute. */
export function redirectsEndpoint(cluster: ClusterState, host: Host, { path, changes }: FileEdit): boolean {
  const before = path === HOSTS_FILE ? (host.files[path]?.content ?? "") : "";
  return (
    before !== "" &&
    endpointAddressIn(cluster, before) !== endpointAddressIn(cluster, applyTextChanges(before, changes))
  );
}
