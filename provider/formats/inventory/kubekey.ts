import { isIPv6 } from "node:net";
import { type Document, isMap, isNode, isScalar, isSeq, parseAllDocuments, type YAMLSeq } from "yaml";
import { z } from "zod";
import { present, unique } from "../../collections.ts";
import { RepairError } from "../../problem.ts";
import type { Role } from "../../spec/spec.ts";
import { editWholeLines, fromUtf8, withoutMark } from "../text.ts";
import { appendUnder, insertItem, pairOf, removeItem, setScalar, sourceOf, writeScalar } from "../yaml-source.ts";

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

function specIn(text: string): z.output<typeof CLUSTER>["spec"] {
  const cluster = clusterIn(text);
  try {
    return CLUSTER.parse(cluster.toJS()).spec;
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

/** Reads the Cluster document of a `config-sample.yaml`. */
export function readKubeKeyConfig(content: string): KubeKeyConfig {
  const spec = specIn(fromUtf8(withoutMark(content)));
  const groups = Object.entries(spec.roleGroups ?? {});
  const roleGroups = Object.fromEntries(
    groups.map(([group, entries = []]) => [group, unique(entries.flatMap(expand))]),
  );
  const hosts = spec.hosts.map((host): KubeKeyHost => {
    const [internalAddress = ""] = (host.internalAddress ?? host.address ?? "").split(",");
    const held = GROUPS.filter(([, names]) => names.some((group) => roleGroups[group]?.includes(host.name)));
    const roles = held.map(([role]) => role);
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

function nodeAt(text: string, ...path: readonly (string | number)[]): unknown {
  return clusterIn(text).getIn(["spec", ...path], true);
}

function cannotEdit(what: string): never {
  throw new RepairError(
    `KubeKey's configuration cannot be edited at ${what}. Write that part out, with no YAML alias.`,
  );
}

function listAt(text: string, ...path: readonly string[]): YAMLSeq {
  const list = nodeAt(text, ...path);
  return isSeq(list) ? list : cannotEdit(path.join("."));
}

function setAt(text: string, path: readonly (string | number)[], value: string): string {
  const node = nodeAt(text, ...path);
  if (!isNode(node) || node.anchor) return cannotEdit(path.join("."));
  return setScalar(text, node, value);
}

function addHost(text: string, name: string, address: string): string {
  const list = listAt(text, "hosts");
  const last = list.items.at(-1);
  const own = Object.entries({ name, address, internalAddress: address });
  const shared = present(SHARED_KEYS.map((key) => pairOf(last, key))).map((pair) => sourceOf(text, pair));
  const entries = [...own.map(([key, value]) => `${key}: ${writeScalar(value)}`), ...shared];
  return insertItem(text, list, last, isMap(last) && !last.flow ? entries : [`{${entries.join(", ")}}`]);
}

function setHost(text: string, { name, address, roles }: KubeKeyEdit["hosts"][number]): string {
  const { hosts } = specIn(text);
  const index = hosts.findIndex((host) => host.name === name);
  const host = hosts[index];
  // KubeKey prepares every listed host as a node, which a balancer or a file server must be spared.
  if (!host) return roles.length > 0 ? addHost(text, name, address) : text;
  const internal = (host.internalAddress ?? host.address ?? "").split(",");
  if (internal.includes(address)) return text;
  const old = internal.find((held) => isIPv6(held) === isIPv6(address)) ?? internal[0];
  const reached = host.address === old ? setAt(text, ["hosts", index, "address"], address) : text;
  if (!host.internalAddress) return reached;
  const next = internal.map((held) => (held === old ? address : held)).join(",");
  return setAt(reached, ["hosts", index, "internalAddress"], next);
}

function leave(text: string, group: string, name: string): string {
  if (!readKubeKeyConfig(text).roleGroups[group]?.includes(name)) return text;
  const list = listAt(text, "roleGroups", group);
  const item = list.items.filter(isScalar).find(({ value }) => expand(String(value)).includes(name));
  if (!item || list.anchor) return cannotEdit(`roleGroups.${group}`);
  const names = expand(String(item.value));
  const prefix = RANGE.exec(String(item.value))?.[1] ?? "";
  const [first, second] = [names.slice(0, names.indexOf(name)), names.slice(names.indexOf(name) + 1)].flatMap((part) =>
    part.length > 1 ? [`${prefix}[${part[0]?.slice(prefix.length)}:${part.at(-1)?.slice(prefix.length)}]`] : part,
  );
  if (!first) return leave(removeItem(text, list, item), group, name);
  const write = (entry: string): string => (list.flow || !/^[a-z].*\]$/i.test(entry) ? writeScalar(entry) : entry);
  // The later edit comes first, so that the item is still where it was.
  const longer = second ? insertItem(text, list, item, [write(second)]) : text;
  return leave(setScalar(longer, item, first, write(first)), group, name);
}

function join(text: string, groups: readonly string[], name: string): string {
  const { roleGroups } = readKubeKeyConfig(text);
  if (groups.some((group) => roleGroups[group]?.includes(name))) return text;
  // The first master is special, so a new one goes to the very end.
  const group =
    groups.findLast((each) => roleGroups[each]?.length) ??
    groups.find((each) => roleGroups[each]) ??
    groups.at(-1) ??
    "";
  const map = nodeAt(text, "roleGroups");
  if (!isMap(map)) throw new RepairError("KubeKey's configuration has no roleGroups.");
  const list = map.get(group, true) as unknown;
  if (isNode(list) && (list.anchor || !(isSeq(list) || isScalar(list)))) return cannotEdit(`roleGroups.${group}`);
  return appendUnder(text, map, group, writeScalar(name));
}

function setRoles(text: string, { name, roles }: KubeKeyEdit["hosts"][number]): string {
  const { etcd, roleGroups } = readKubeKeyConfig(text);
  // An etcd that KubeKey does not run itself needs no group.
  const followed = GROUPS.filter(([role]) => role !== "etcd" || etcd.type === "kubekey" || roleGroups.etcd?.length);
  return followed.reduce(
    (now, [role, groups]) =>
      roles.includes(role) ? join(now, groups, name) : groups.reduce((left, group) => leave(left, group, name), now),
    text,
  );
}

function dropHost(text: string, name: string): string {
  const { hosts, roleGroups } = readKubeKeyConfig(text);
  const rest = Object.keys(roleGroups).reduce((now, group) => leave(now, group, name), text);
  const list = listAt(rest, "hosts");
  const index = hosts.findIndex((host) => host.name === name);
  const item = list.items[index];
  if (!isNode(item)) return rest;
  return item.anchor ? cannotEdit(`hosts.${index}`) : removeItem(rest, list, item);
}

function setEndpoint(text: string, address: string | undefined): string {
  const old = specIn(text).controlPlaneEndpoint?.address;
  return address && old && old !== address ? setAt(text, ["controlPlaneEndpoint", "address"], address) : text;
}

/** Makes the file true by setting values, so it is safe to repeat after a swap. Every other byte stays. */
export function editKubeKeyConfig(content: string, { hosts, drop, endpointAddress }: KubeKeyEdit): string {
  const edited = editWholeLines(content, (text) => {
    const listed = hosts.reduce(setRoles, hosts.reduce(setHost, text));
    return setEndpoint(drop.reduce(dropHost, listed), endpointAddress);
  });
  // A file that no longer reads must not be written.
  readKubeKeyConfig(edited);
  return edited;
}
