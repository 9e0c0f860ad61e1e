// The keys under which Kubernetes stores its objects. Their values are left to an API server.
import { fromUtf8 } from "../text.ts";

export interface StoredKey {
  readonly key: string;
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
export function prefixAmong(keys: Iterable<string>): string {
  const [shortest] = [...keys].filter((key) => key.endsWith(SYSTEM_NAMESPACE)).sort((a, b) => a.length - b.length);
  return shortest?.slice(0, -SYSTEM_NAMESPACE.length) ?? "/registry";
}

/** Nothing, for a key that is no object's. `key` has one character per byte. */
function readKey(key: string, prefix: string): StoredKey | undefined {
  if (!key.startsWith(`${prefix}/`)) return undefined;
  const [first = "", ...parts] = fromUtf8(key.slice(prefix.length + 1)).split("/");
  const isGroup = first.includes(".");
  const second = isGroup || first === "services" ? parts.shift() : undefined;
  const stored = isGroup ? `${second}.${first}` : second ? `${first}/${second}` : first;
  const [name, namespace, more] = parts.toReversed();
  return name && more === undefined && !INTERNAL.includes(first)
    ? { key, resource: RENAMED.get(stored) ?? stored, namespace, name }
    : undefined;
}

export function objectKeysAmong(keys: readonly string[]): StoredKey[] {
  const prefix = prefixAmong(keys);
  return keys.flatMap((key) => readKey(key, prefix) ?? []);
}
