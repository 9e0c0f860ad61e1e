// Reads single facts from a cluster, with kubectl and etcdctl.
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";

export const RUNS = "/var/lib/kubemend/runs";

/** The ids of etcd's members, in hexadecimal. A member that rejoins gets a new one. */
export async function memberIds(lab: Lab) {
  return (await lab.etcdctl(["member", "list"])).match(/^\w+/gm)!.sort();
}

/** A Node that is made again gets a new id. */
export function nodeIds(lab: Lab) {
  return lab.kubectl(["get", "nodes", "-o=jsonpath={.items[*].metadata.uid}"]);
}

export async function revision(lab: Lab): Promise<number> {
  return JSON.parse(await lab.etcdctl(["get", "health", "-w=json"])).header.revision;
}

/** Paths below the folders of kubemend's runs on these hosts that match a shell pattern, such as `etcd.db`. */
export async function savedByRuns(hosts: Host[], pattern: string) {
  const lists = await Promise.all(
    hosts.map((host) => host.run(`shopt -s globstar; compgen -G '${RUNS}/*/${pattern}' || true`)),
  );
  return lists.flatMap((list) => list.match(/.+/g) ?? []);
}
