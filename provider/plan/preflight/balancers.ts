import { aliasesOfMasters, balancedPorts, balancerFiles } from "../../analyze/files/balancers.ts";
import { type FileContext, nodeChangesAt } from "../../analyze/files/context.ts";
import { changesFor } from "../../analyze/files/file-changes.ts";
import { unique, uniqueBy } from "../../collections.ts";
import { addressesIn, splitHostPort } from "../../formats/address.ts";
import { type Backend, isNamed, namesDialled, scanBackends, withoutComments } from "../../formats/backends.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import { listOf, type Problem } from "../../problem.ts";

interface Edited {
  readonly context: FileContext;
  readonly content: string;
  readonly backends: readonly Backend[];
}

function stillListed({ context, content, backends }: Edited, aliases: ReadonlyMap<string, string[]>): Problem[] {
  const { left, nodeList } = nodeChangesAt(context);
  const ports = balancedPorts(context.cluster);
  const dialled = [...addressesIn(withoutComments(content)), ...namesDialled(content)];
  const asMaster = backends.flatMap((one) => (ports.some((port) => one.ports.has(port)) ? one.host : []));
  const leavers = left.filter(({ name, role, address }) => {
    const stays = nodeList.some((one) => one.name === name);
    const isReused = nodeList.some((one) => one.address === address && one.name !== name);
    const isIts = (host: string): boolean =>
      (host === address && !isReused) ||
      `${host}.`.startsWith(`${name.toLowerCase()}.`) ||
      Boolean(aliases.get(name)?.includes(host));
    return (stays ? (role === "control-plane" ? asMaster : []) : dialled).some(isIts);
  });
  if (leavers.length === 0) return [];
  const found = `${context.path} will still send traffic to ${listOf(unique(leavers.map(({ name }) => name)))}.`;
  return [
    { node: context.node.name, found, remedy: "Take that out by hand: kubemend edits only the lists of API servers." },
  ];
}

/** The lists that may be the API's, though that cannot be told, and the forms that are not edited. */
function doubtfulLists(files: readonly Edited[], aliases: ReadonlyMap<string, string[]>): Problem[] {
  const [first] = files;
  if (!first) return [];
  const { cluster, host, node } = first.context;
  const { joined, left, nodeList } = nodeChangesAt(first.context);
  const [added, gone, masters] = [joined, left, nodeList].map((all) =>
    all.filter(({ role }) => role === "control-plane"),
  );
  const hostsOf = (holders: typeof masters = []): string[] =>
    holders.flatMap(({ name, address }) => [address, name.toLowerCase(), ...(aliases.get(name) ?? [])]);
  const ports = balancedPorts(cluster);
  const isApis = (one: Backend): boolean => ports.some((port) => one.ports.has(port));
  const isMaster = (one: Backend): boolean => hostsOf(masters).includes(one.host);
  const hasOurs = files.some(({ backends }) => backends.some((one) => isApis(one) && isMaster(one)));
  const resolved = new Set(readHosts(host.files[HOSTS_FILE]?.content ?? "").flatMap(({ names }) => names));
  const isDoubtful = (one: Backend): boolean =>
    isMaster(one)
      ? !isApis(one) && (one.ports.size === 0 || one.ports.has(splitHostPort(cluster.endpoint ?? "")?.port ?? 0))
      : isNamed(one) && (isApis(one) || one.host.includes("$")) && !resolved.has(one.host) && !hasOurs;
  const unedited = new RegExp(
    String.raw`\b(?:server-template\s+\S+\s+\S+|proxy_pass)\s+[^\s;]{1,300}:(?:${ports.join("|")})\b`,
  );
  return files.flatMap(({ context: { path }, content, backends }) => {
    const lists = [...Map.groupBy(backends, ({ list }) => list).values()].filter((list) => list.some(isDoubtful));
    const lacks = (list: readonly Backend[]): boolean =>
      Boolean(added?.some((one) => !list.some((backend) => hostsOf([one]).includes(backend.host))));
    const isOpen = (list: readonly Backend[]): boolean =>
      lacks(list) || (Boolean(gone?.length) && !list.some(isMaster));
    const changing = [...(added ?? []), ...(gone ?? [])].map(({ name }) => name);
    if (changing.length === 0 || !(lists.some(isOpen) || unedited.test(withoutComments(content)))) return [];
    const found = `${path} may list the API servers in a form that kubemend cannot edit.`;
    return [{ node: node.name, found, remedy: `If so, bring it up to date for ${listOf(changing)} by hand.` }];
  });
}

/** What the edits of the balancers' settings leave undone when nodes come or go. */
export function balancerWarnings(cluster: ClusterState): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) => {
    // A file with several names is reported once.
    const originals = uniqueBy(balancerFiles(host), ({ path }) => host.files[path]?.inode ?? path);
    const target = { cluster, node, host, nodeLists: true, path: "" };
    const nodeChanges = originals.length > 0 && nodeChangesAt(target);
    if (!nodeChanges || nodeChanges.joined.length + nodeChanges.left.length === 0) return [];
    const files = originals.map(({ path, content: original }): Edited => {
      const context = { ...target, path };
      const content = applyTextChanges(original, changesFor(context));
      return { context, content, backends: scanBackends(content) };
    });
    const aliases = aliasesOfMasters(target);
    return [...files.flatMap((file) => stillListed(file, aliases)), ...doubtfulLists(files, aliases)];
  });
}
