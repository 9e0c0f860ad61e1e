// What to note of a cluster that works.
import { unique } from "../collections.ts";
import { holdsKey } from "../formats/certificate.ts";
import { HOSTS_FILE } from "../formats/hosts-file.ts";
import {
  NODES_FILE,
  readWorkingNodes,
  type WorkingHost,
  type WorkingNode,
  type WorkingNodes,
} from "../formats/last-working.ts";
import { type Ledger, STATE_VERSION } from "../formats/ledger.ts";
import { parseTaint } from "../formats/taint.ts";
import { BYTES } from "../formats/text.ts";
import type { NodeState } from "../model/api.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { componentsOf, type Host } from "../model/host.ts";
import { isControlPlaneOrEtcd } from "../spec/spec.ts";
import { isClustersOwn } from "./files/credentials.ts";
import { neededFiles } from "./host/needed-files.ts";

export function workingHostOf(host: Host, ledger: Ledger, savedAt: number): WorkingHost {
  const components = componentsOf(host);
  const needed = neededFiles(host);
  const certificates = host.certificates.filter((one) => isClustersOwn(host, one)).map(({ path }) => path);
  const paths = unique([
    HOSTS_FILE,
    ...components.flatMap(({ definition }) => definition),
    ...needed.map(({ path }) => path),
    ...certificates.filter((path) => components.some(({ files }) => files.includes(path))),
  ]);
  // A kubeconfig may hold a token in place of a key.
  const isSecret = (path: string, content: string): boolean =>
    holdsKey(content) ||
    needed.some((one) => one.path === path && one.kind === "kubeconfig" && /\b(token|password)"?:/.test(content));
  const files = paths
    .filter((path) => path !== host.layout.kubeletClientPem)
    .sort()
    .flatMap((path) => {
      const { content, hash = "", mode = "", owner = "" } = host.files[path] ?? {};
      if (content === undefined) return [];
      const base64 = isSecret(path, content) ? undefined : Buffer.from(content, BYTES).toString("base64");
      return [[path, { hash, mode, owner, base64 }] as const];
    });
  const units = Object.entries(host.units)
    .filter(([name]) => components.some(({ unit }) => unit === name))
    .map(
      ([name, { enabled, files, environmentFiles }]) =>
        [name, { enabled, files: [...files], environmentFiles: [...environmentFiles] }] satisfies [string, object],
    );
  const { dataDir, walDir } = host.components.etcd ?? {};
  return {
    version: STATE_VERSION,
    savedAt,
    cluster: ledger.cluster,
    move: ledger.moves.at(-1)?.id ?? 0,
    kubeletVersion: host.kubeletVersion,
    bridgeFiltering: host.bridgeFiltering === "on",
    etcd: dataDir ? { dataDir, walDir } : undefined,
    units: Object.fromEntries(units),
    files: Object.fromEntries(files),
  };
}

/** Kubernetes sets these itself, from what it sees of a node. */
const AUTOMATIC_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

export function workingNodesOf(nodes: readonly NodeState[], ledger: Ledger, savedAt: number): WorkingNodes {
  const entries = nodes.map(({ name, createdAt = 0, labels, taints, annotations = {} }) => {
    const node = {
      createdAt,
      labels,
      taints: taints.filter((taint) => !AUTOMATIC_TAINT.test(taint)),
      annotations,
    };
    return [name, node] as const;
  });
  return { version: STATE_VERSION, savedAt, cluster: ledger.cluster, nodes: Object.fromEntries(entries) };
}

/** The Nodes as of the last `up`. No worker has a say. */
export function lastWorkingNodes({ spec, observed, ledger }: ClusterState): WorkingNodes["nodes"] {
  const copies = spec.nodes
    .filter(isControlPlaneOrEtcd)
    .flatMap(({ name }) => readWorkingNodes(observed.hosts[name]?.files[NODES_FILE]?.content) ?? [])
    .filter(({ cluster }) => cluster === ledger.cluster);
  return copies.sort((left, right) => right.savedAt - left.savedAt)[0]?.nodes ?? {};
}

/** What a Node lacks because it was deleted. One that has been there all along lacks nothing. */
export function lostMarks(
  was: WorkingNode,
  now: NodeState | undefined,
): Pick<WorkingNode, "labels" | "taints"> | undefined {
  if (!now) return was;
  const labels = Object.entries(was.labels).filter(([key]) => !(key in now.labels));
  const keys = now.taints.map((taint) => parseTaint(taint)?.key);
  const taints = was.taints.filter((taint) => !keys.includes(parseTaint(taint)?.key));
  const isNew = (now.createdAt ?? 0) > was.createdAt;
  return isNew && labels.length + taints.length > 0 ? { labels: Object.fromEntries(labels), taints } : undefined;
}
