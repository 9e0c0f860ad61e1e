import type { Flags } from "../formats/flags.ts";
import type { Mount } from "../formats/static-pod.ts";

export const CONTROLLERS = ["kube-controller-manager", "kube-scheduler"] as const;

export const CONTROL_PLANE = ["kube-apiserver", ...CONTROLLERS] as const;

export const COMPONENTS = ["etcd", ...CONTROL_PLANE, "kubelet"] as const;

export type ComponentName = (typeof COMPONENTS)[number];

/** Something that can be restarted: a systemd unit or, without `unit`, a static pod. */
export interface Service {
  readonly name: string;
  readonly unit?: string;
  /** For etcd: its data directory, as a path on the host. */
  readonly dataDir?: string;
  /** For a static pod: the kubelet's unit, if that is not `kubelet`. */
  readonly kubeletUnit?: string;
  /** For a static pod whose process does not go by its name: the program, and one of its arguments. */
  readonly process?: { readonly program: string; readonly argument: string };
  /** For a static pod whose program a workload may run too: the name of its container. */
  readonly container?: string;
  /** It takes new settings without a restart. */
  readonly reloads?: boolean;
  /** A command that fails if its settings are invalid. */
  readonly check?: readonly string[];
  /** Some versions have no such check, or fail it on a mere warning. It counts only if the old settings pass. */
  readonly checkIsAdvisory?: boolean;
  /** A command that puts new settings into effect, in place of a restart. */
  readonly apply?: readonly string[];
  /** Starts a daemon that has no unit. One that runs gets SIGHUP instead. */
  readonly launch?: readonly string[];
}

/** A part of the cluster as this host is configured to run it. */
export interface Component extends Service {
  readonly name: ComponentName;
  readonly program: string;
  readonly image?: string;
  /** For etcd with `--wal-dir`: that folder, as a path on the host. */
  readonly walDir?: string;
  readonly flags: Flags;
  /** The files that hold its flags: a manifest, or unit and environment files. */
  readonly definition: readonly string[];
  /** Every file that it reads, the definition included. */
  readonly files: readonly string[];
  readonly mounts: readonly Mount[];
}

export type HostPart = "host" | "etcd" | "control-plane" | "kubelet";

export const MASTER_PARTS: readonly HostPart[] = ["control-plane", "kubelet"];

export function partOf(name: ComponentName): HostPart {
  return name === "etcd" || name === "kubelet" ? name : "control-plane";
}

export function serviceOf({ name, unit, dataDir, kubeletUnit, process }: Service): Service {
  return { name, unit, dataDir, kubeletUnit, process };
}

export type Components = Readonly<Partial<Record<ComponentName, Component>>>;
