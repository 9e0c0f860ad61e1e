import { isIPv6 } from "node:net";
import { type Document, isMap, isNode, isScalar, isSeq, parseAllDocuments, type YAMLSeq } from "yaml";
import { z } from "zod";
import { present, unique } from "../../collections.ts";
import { RepairError } from "../../problem.ts";
import type { Role } from "../roles.ts";
import { editWholeLines, fromUtf8, type Splice, spliceAll, withoutMark } from "../text.ts";
import { appendUnder, insertItems, pairOf, removeItems, replaceScalar, sourceOf, writeScalar } from "../yaml-source.ts";

export interface KubeKeyHost {
  readonly name: string;
  /** Where SSH goes. Either address stands in for the other when that is missing. */
  readonly address: string;
  /** The first, if there is one of each family. */
  readonly internalAddress: string;
  readonly port?: number;
  readonly user?: string;
  readonly password?: string;
  readonly privateKey?: string;
  readonly privateKeyPath?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly roles: readonly Role[];
}

export interface KubeKeyConfig {
  readonly hosts: readonly KubeKeyHost[];
  /** By the names that the file uses, with ranges expanded. */
  readonly roleGroups: Readonly<Record<string, readonly string[]>>;
  readonly controlPlaneEndpoint: {
    readonly domain: string;
    readonly address?: string;
    readonly port: number;
    readonly internalLoadbalancer?: string;
  };
  readonly etcd: { readonly type: string };
}

export interface KubeKeyEdit {
  readonly hosts: readonly { name: string; address: string; roles: readonly Role[] }[];
  readonly drop: readonly string[];
  readonly endpointAddress?: string;
}

/** In the order in which KubeKey merges them. */
const GROUPS: readonly (readonly [Role, readonly string[]])[] = [
  ["etcd", ["etcd"]],
  ["control-plane", ["master", "control-plane"]],
  ["worker", ["worker"]],
];
const RANGE = /^(.*?)\[(\d{1,5}):(\d{1,5})\]/;
// Every host may merge its login from one anchor.
const MOST_ALIASES = 10_000;
const SHARED_KEYS = ["port", "user", "privateKeyPath", "arch"];

function optional<T extends z.ZodType>(type: T): z.ZodType<z.output<T> | undefined> {
  const empty: unknown[] = ["", "~", "null", null];
  return z.preprocess((value) => (empty.includes(value) ? undefined : value), type.optional());
}

const word = optional(z.string());
const port = optional(z.coerce.number().int().min(1).max(65_535));
const HOST = z.object({
  name: z.string().min(1),
  address: word,
  internalAddress: word,
  port,
  user: word,
  password: word,
  privateKey: word,
  privateKeyPath: word,
  labels: optional(z.record(z.string(), z.string())),
});
const CLUSTER = z.object({
  spec: z.object({
    hosts: z.array(HOST.refine((host) => host.address ?? host.internalAddress, "it has no address")),
    roleGroups: optional(z.record(z.string(), optional(z.array(z.string())))),
    controlPlaneEndpoint: optional(z.object({ domain: word, address: word, port, internalLoadbalancer: word })),
    etcd: optional(z.object({ type: word })),
  }),
});

function clusterIn(text: string): Document {
  // Every scalar is read as text, so that a password such as 007 stays as typed.
  const documents = parseAllDocuments(text, { schema: "failsafe", merge: true, uniqueKeys: false });
  const cluster = documents.find((document) => document.get("kind") === "Cluster");
  // The parser's own message quotes the line, which may hold a password.
  const [error] = cluster?.errors ?? documents.flatMap((document) => document.errors);
  if (error) throw new RepairError(`KubeKey's configuration is not valid YAML at line ${error.linePos?.[0].line}.`);
  if (!cluster) throw new RepairError("KubeKey's configuration has no document of kind Cluster.");
  return cluster;
}

type ClusterSpec = z.output<typeof CLUSTER>["spec"];

function specOf(cluster: Document): ClusterSpec {
  try {
    return CLUSTER.parse(cluster.toJS({ maxAliasCount: MOST_ALIASES })).spec;
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    // Otherwise it is an alias without an anchor, whose name may be a password.
    const cause = issue ? `${issue.path.join(".")}: ${issue.message}` : "a value that starts with * needs quotes";
    throw new RepairError(`KubeKey's configuration cannot be read: ${cause}.`);
  }
}

/** KubeKey reads the bounds as numbers and drops what follows them. */
function expand(entry: string): string[] {
  const [, prefix, first, last] = RANGE.exec(entry) ?? [];
  if (prefix === undefined) return [entry];
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => `${prefix}${Number(first) + index}`);
}

/** By group, the names in it. */
function groupsOf(spec: ClusterSpec): Record<string, string[]> {
  const groups = Object.entries(spec.roleGroups ?? {});
  return Object.fromEntries(groups.map(([group, entries = []]) => [group, unique(entries.flatMap(expand))]));
}

/** Reads the Cluster document of a `config-sample.yaml`. */
export function readKubeKeyConfig(content: string): KubeKeyConfig {
  const spec = specOf(clusterIn(fromUtf8(withoutMark(content))));
  const roleGroups = groupsOf(spec);
  const holders = GROUPS.map(([role, names]) => ({
    role,
    names: new Set(names.flatMap((one) => roleGroups[one] ?? [])),
  }));
  const hosts = spec.hosts.map((host): KubeKeyHost => {
    const [internalAddress = ""] = (host.internalAddress ?? host.address ?? "").split(",");
    const roles = holders.filter(({ names }) => names.has(host.name)).map(({ role }) => role);
    return { ...host, address: host.address ?? internalAddress, internalAddress, labels: host.labels ?? {}, roles };
  });
  const endpoint = spec.controlPlaneEndpoint;
  return {
    hosts,
    roleGroups,
    controlPlaneEndpoint: {
      ...endpoint,
      domain: endpoint?.domain ?? "lb.kubesphere.local",
      port: endpoint?.port ?? 6443,
    },
    etcd: { type: spec.etcd?.type ?? "kubekey" },
  };
}

/** The file as it stands between two rounds of edits. */
interface Source {
  readonly text: string;
  readonly cluster: Document;
  readonly spec: ClusterSpec;
}

function parse(text: string): Source {
  const cluster = clusterIn(text);
  return { text, cluster, spec: specOf(cluster) };
}

/** A Node has its host's name in lower case. */
function keyOf(name: string): string {
  return name.toLowerCase();
}

function nodeAt({ cluster }: Source, ...path: readonly (string | number)[]): unknown {
  return cluster.getIn(["spec", ...path], true);
}

function cannotEdit(what: string): never {
  throw new RepairError(
    `KubeKey's configuration cannot be edited at ${what}. Write that part out, with no YAML alias.`,
  );
}

function listAt(source: Source, ...path: readonly string[]): YAMLSeq {
  const list = nodeAt(source, ...path);
  return isSeq(list) ? list : cannotEdit(path.join("."));
}

function setAt(source: Source, path: readonly (string | number)[], value: string): Splice {
  const node = nodeAt(source, ...path);
  if (!isNode(node) || node.anchor) return cannotEdit(path.join("."));
  return replaceScalar(source.text, node, value);
}

function setAddresses(source: Source, { hosts }: KubeKeyEdit): Splice[] {
  const wanted = new Map(hosts.map(({ name, address }) => [keyOf(name), address]));
  return source.spec.hosts.flatMap((host, index) => {
    const address = wanted.get(keyOf(host.name));
    const internal = (host.internalAddress ?? host.address ?? "").split(",");
    if (!address || internal.includes(address)) return [];
    const old = internal.find((held) => isIPv6(held) === isIPv6(address)) ?? internal[0];
    const next = internal.map((held) => (held === old ? address : held)).join(",");
    return [
      ...(host.address === old ? [setAt(source, ["hosts", index, "address"], address)] : []),
      ...(host.internalAddress ? [setAt(source, ["hosts", index, "internalAddress"], next)] : []),
    ];
  });
}

function addHosts(source: Source, { hosts }: KubeKeyEdit): Splice[] {
  const listed = new Set(source.spec.hosts.map(({ name }) => keyOf(name)));
  // KubeKey prepares every listed host as a node, which a balancer or a file server must be spared.
  const added = hosts.filter(({ name, roles }) => roles.length > 0 && !listed.has(keyOf(name)));
  if (added.length === 0) return [];
  const list = listAt(source, "hosts");
  const last = list.items.at(-1);
  const shared = present(SHARED_KEYS.map((key) => pairOf(last, key))).map((pair) => sourceOf(source.text, pair));
  const items = added.map(({ name, address }) => {
    const own = Object.entries({ name, address, internalAddress: address });
    const entries = [...own.map(([key, value]) => `${key}: ${writeScalar(value)}`), ...shared];
    return isMap(last) && !last.flow ? entries : [`{${entries.join(", ")}}`];
  });
  return [insertItems(source.text, list, last, items)];
}

/** An etcd that KubeKey does not run itself needs no group. */
function isFollowed(spec: ClusterSpec, role: Role): boolean {
  return role !== "etcd" || (spec.etcd?.type ?? "kubekey") === "kubekey" || Boolean(spec.roleGroups?.etcd?.length);
}

function join(source: Source, { hosts }: KubeKeyEdit, [role, groups]: (typeof GROUPS)[number]): Splice[] {
  const roleGroups = groupsOf(source.spec);
  const members = new Set(groups.flatMap((group) => roleGroups[group] ?? []).map(keyOf));
  const joining = hosts.filter(({ name, roles }) => roles.includes(role) && !members.has(keyOf(name)));
  if (joining.length === 0 || !isFollowed(source.spec, role)) return [];
  // The first master is special, so a new one goes to the very end.
  const group =
    groups.findLast((each) => roleGroups[each]?.length) ??
    groups.find((each) => roleGroups[each]) ??
    groups.at(-1) ??
    "";
  const map = nodeAt(source, "roleGroups");
  if (!isMap(map)) throw new RepairError("KubeKey's configuration has no roleGroups.");
  const list = map.get(group, true) as unknown;
  if (isNode(list) && (list.anchor || !(isSeq(list) || isScalar(list)))) return cannotEdit(`roleGroups.${group}`);
  // A group must spell a name as the list of hosts does.
  const spelled = new Map(source.spec.hosts.map(({ name }) => [keyOf(name), name]));
  const names = joining.map(({ name }) => writeScalar(spelled.get(keyOf(name)) ?? name));
  return [appendUnder(source.text, map, group, names)];
}

/** The entries that take the place of a name or a range when some hosts leave it. */
function entryWithout(entry: string, leaves: (name: string) => boolean): string[] {
  const names = expand(entry);
  if (!names.some(leaves)) return [entry];
  const prefix = RANGE.exec(entry)?.[1] ?? "";
  let gaps = 0;
  const runs = Map.groupBy(names, (name) => (leaves(name) ? void gaps++ : gaps));
  runs.delete(undefined);
  return [...runs.values()].flatMap((run) =>
    run.length > 1 ? [`${prefix}[${run[0]?.slice(prefix.length)}:${run.at(-1)?.slice(prefix.length)}]`] : run,
  );
}

function leaveGroups(source: Source, { hosts, drop }: KubeKeyEdit): Splice[] {
  return Object.entries(groupsOf(source.spec)).flatMap(([group, names]) => {
    const [role] = GROUPS.find(([, groups]) => groups.includes(group)) ?? [];
    const demoted = role ? hosts.filter(({ roles }) => !roles.includes(role)).map(({ name }) => name) : [];
    const leaving = new Set([...drop, ...demoted].map(keyOf));
    const leaves = (name: string): boolean => leaving.has(keyOf(name));
    if (!names.some(leaves)) return [];
    const list = listAt(source, "roleGroups", group);
    if (list.anchor) return cannotEdit(`roleGroups.${group}`);
    const entries = source.spec.roleGroups?.[group] ?? [];
    const rests = entries.map((entry) => entryWithout(entry, leaves));
    const write = (entry: string): string => (list.flow || !/^[a-z].*\]$/i.test(entry) ? writeScalar(entry) : entry);
    const shortened = list.items.flatMap((item, index) => {
      const [first, ...others] = rests[index] ?? [];
      if (first === entries[index]) return [];
      if (!isScalar(item)) return cannotEdit(`roleGroups.${group}`);
      const added = others.map((entry) => [write(entry)]);
      return [
        ...(first ? [replaceScalar(source.text, item, first, write(first))] : []),
        ...(added.length > 0 ? [insertItems(source.text, list, item, added)] : []),
      ];
    });
    return [...shortened, ...removeItems(source.text, list, (_, index) => rests[index]?.length === 0)];
  });
}

function dropHosts(source: Source, { drop }: KubeKeyEdit): Splice[] {
  const leaving = new Set(drop.map(keyOf));
  const goes = source.spec.hosts.map(({ name }) => leaving.has(keyOf(name)));
  if (!goes.includes(true)) return [];
  const list = listAt(source, "hosts");
  const anchored = list.items.findIndex((item, index) => goes[index] && isNode(item) && item.anchor);
  return anchored < 0
    ? removeItems(source.text, list, (_, index) => goes[index] ?? false)
    : cannotEdit(`hosts.${anchored}`);
}

function setEndpoint(source: Source, { endpointAddress: address }: KubeKeyEdit): Splice[] {
  const old = source.spec.controlPlaneEndpoint?.address;
  return address && old && old !== address ? [setAt(source, ["controlPlaneEndpoint", "address"], address)] : [];
}

// The file is parsed again after each round that changes it, however many hosts that concerns.
const ROUNDS: readonly ((source: Source, edit: KubeKeyEdit) => Splice[])[] = [
  (source, edit) => [...setAddresses(source, edit), ...addHosts(source, edit), ...setEndpoint(source, edit)],
  ...GROUPS.map((group) => (source: Source, edit: KubeKeyEdit) => join(source, edit, group)),
  (source, edit) => [...leaveGroups(source, edit), ...dropHosts(source, edit)],
];

/** Makes the file true by setting values, so it is safe to repeat after a swap. Every other byte stays. */
export function editKubeKeyConfig(content: string, edit: KubeKeyEdit): string {
  return editWholeLines(content, (text) => {
    let source = parse(text);
    for (const round of ROUNDS) {
      const splices = round(source, edit);
      // So a file that no longer reads is never written.
      if (splices.length > 0) source = parse(spliceAll(source.text, splices));
    }
    return source.text;
  });
}
