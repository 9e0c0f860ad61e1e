import { hasFlag } from "../formats/flags.ts";
import type { WorkingHost } from "../formats/last-working.ts";
import type { Ledger, Progress } from "../formats/ledger.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";
import type { Leader } from "./api.ts";
import { type Component, type ComponentName, COMPONENTS } from "./component.ts";
import type { Layout } from "./layout.ts";
import type { EtcdFolders, HostSetup } from "./probe.ts";

export interface Host extends HostSetup {
  readonly name: string;
  /** Missing on a host that is not part of any cluster. */
  readonly distro?: string;
  /** How its files were read. */
  readonly layout: Layout;
  /** Set if an installer that cannot be repaired has set it up. */
  readonly unsupported?: Problem;
  /** Files in the manifests folder that define a pod a second time. */
  readonly duplicateManifests: readonly { readonly path: string; readonly pod: string }[];
  readonly ledger?: Ledger;
  readonly progress: Progress;
  readonly lastWorking?: WorkingHost;
  /** The lost files that `files` has only on paper, until a step has put them back. */
  readonly putBack?: readonly PutBack[];
}

export interface PutBack {
  readonly path: string;
  readonly component: ComponentName;
  /** Completes "The file …". */
  readonly defect: string;
  /** Completes "from …". */
  readonly source: string;
}

export function componentsOf(host: Host): Component[] {
  return COMPONENTS.flatMap((name) => host.components[name] ?? []);
}

export function hasAddress(host: Host | undefined, address: string | undefined): boolean {
  return host?.interfaces.some((own) => own.address === address) ?? false;
}

export const DEFAULT_DATA_DIR = "/var/lib/etcd";

export const DEFAULT_CLIENT_URL = "http://localhost:2379";

export const DEFAULT_PEER_URL = "http://localhost:2380";

export function hasEtcdPod({ components }: Host): boolean {
  return Boolean(components.etcd?.image);
}

export function etcdServersOf({ components }: Host): string[] {
  return components["kube-apiserver"]?.flags["etcd-servers"]?.split(",") ?? [];
}

export function electsLeader({ components }: Host, name: Leader["component"]): boolean {
  return components[name]?.flags["leader-elect"] !== "false";
}

export interface NodeWithHost {
  readonly node: NodeSpec;
  readonly host: Host;
}

export function fileWithFlag(host: Host, name: ComponentName, flag: string): string | undefined {
  return host.components[name]?.definition.findLast((path) => hasFlag(host.files[path]?.content ?? "", flag));
}

/** Where a host's etcd keeps its data, or else where data was found, or else where it was looked for. */
export function etcdFoldersOf({ components: { etcd }, etcdData }: Host): EtcdFolders {
  if (etcd?.dataDir) return { dataDir: etcd.dataDir, walDir: etcd.walDir };
  return { dataDir: etcdData?.directory ?? DEFAULT_DATA_DIR, walDir: etcdData?.walDirectory };
}

/** A program that is going to fail at its start has done so by then. */
const STEADY_SECONDS = 20;

export function runsSteadily({ startedAt, readAt = Infinity }: Host, name: string, seconds = STEADY_SECONDS): boolean {
  return readAt - (startedAt[name] ?? Infinity) >= seconds * 1000;
}
