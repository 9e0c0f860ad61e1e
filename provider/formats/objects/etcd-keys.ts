// The keys under which Kubernetes stores its objects. Their values are left to an API server.
import type { SnapshotKeys, StoredValue } from "../snapshot-index.ts";
import { fromUtf8 } from "../text.ts";

export interface StoredKey extends StoredValue {
  /** As kubectl takes it: `secrets`, or `widgets.example.com`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name: string;
}

/** Stored under another name than they are served by. */
const RENAMED = new Map(
  Object.entries({
    minions: "nodes",
    controllers: "replicationcontrollers",
    ingress: "ingresses",
    podsecuritypolicy: "podsecuritypolicies",
    "services/specs": "services",
    "services/endpoints": "endpoints",
  }),
);

/** The API servers' own records. */
const INTERNAL = ["masterleases", "peerserverleases", "ranges"];

const SYSTEM_NAMESPACE = "/namespaces/kube-system";

/** The API server's `--etcd-prefix`. Every cluster has the namespace kube-system. */
export function prefixAmong(values: Iterable<StoredValue>): string {
  const found: string[] = [];
  for (const { key } of values) if (key.endsWith(SYSTEM_NAMESPACE)) found.push(key.slice(0, -SYSTEM_NAMESPACE.length));
  return found.sort((left, right) => left.length - right.length)[0] ?? "/registry";
}

/** Nothing, for a key that is no object's. `key` has one character per byte. */
function readKey({ key, offset, length }: StoredValue, prefix: string): StoredKey | undefined {
  if (!key.startsWith(`${prefix}/`)) return undefined;
  const [first = "", ...parts] = fromUtf8(key.slice(prefix.length + 1)).split("/");
  const isGroup = first.includes(".");
  const second = isGroup || first === "services" ? parts.shift() : undefined;
  const stored = isGroup ? `${second}.${first}` : second ? `${first}/${second}` : first;
  const [name, namespace, more] = parts.toReversed();
  return name && more === undefined && !INTERNAL.includes(first)
    ? { key, offset, length, resource: RENAMED.get(stored) ?? stored, namespace, name }
    : undefined;
}

export function* objectKeysOf({ keys }: Pick<SnapshotKeys, "keys">): Generator<StoredKey> {
  const prefix = prefixAmong(keys());
  for (const value of keys()) {
    const key = readKey(value, prefix);
    if (key) yield key;
  }
}

/** Holds only those that are wanted. */
export function selectKeys(snapshot: Pick<SnapshotKeys, "keys">, isWanted: (key: StoredKey) => boolean): StoredKey[] {
  const selected: StoredKey[] = [];
  for (const key of objectKeysOf(snapshot)) if (isWanted(key)) selected.push(key);
  return selected;
}
