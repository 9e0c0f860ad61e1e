import { posix } from "node:path";
import { BYTES } from "../formats/text.ts";
import { HostPool } from "./host-pool.ts";

/** A key of the API server in etcd, which joins its prefix as a path. */
export function storageKey({ hosts }: HostPool, key: string): string {
  const [prefix = "/registry"] = Object.values(hosts).flatMap(
    ({ components }) => components["kube-apiserver"]?.flags["etcd-prefix"] ?? [],
  );
  return posix.join("/", prefix, key);
}

export const systemNamespaceKey = (pool: HostPool): string => storageKey(pool, "namespaces/kube-system");

/** The uid of the namespace kube-system, which tells one life of a cluster from another. Empty if there is none yet. */
export async function lifeOf(pool: HostPool, node: string): Promise<string | undefined> {
  const value = await pool.withEtcd(node, (etcd) => etcd.get(systemNamespaceKey(pool)));
  return value ? /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.exec(value.toString(BYTES))?.[0] : "";
}
