import type { Input } from "@pulumi/pulumi";
import type { Role } from "../spec/spec.ts";

/** A host to pass through on the way to the nodes. */
export interface JumpArgs {
  host: Input<string>;
  user?: Input<string>;
  port?: Input<number>;
  privateKeyPath?: Input<string>;
  password?: Input<string>;
  /** Its whole public host key. Without one, `known_hosts` decides. */
  hostKey?: Input<string>;
}

/** How to log in. What is left out comes from your OpenSSH configuration and agent. */
export interface SshArgs {
  /** Where to log in, if not at the node's `address`. */
  host?: Input<string>;
  user?: Input<string>;
  port?: Input<number>;
  /** A relative path starts at Pulumi.yaml. */
  privateKeyPath?: Input<string>;
  password?: Input<string>;
  /** Defaults to `password`. */
  sudoPassword?: Input<string>;
  /** `[USER@]HOST[:PORT]`, or the same in full. */
  jump?: Input<string> | JumpArgs;
}

/** How kubemend sets up the interface of a host whose address changes. */
export interface NetworkArgs {
  /** The length of the new subnet's prefix, such as 24. */
  prefix?: Input<number>;
  /** Replaces the default gateway. Needed if the old one is outside the new subnet. */
  gateway?: Input<string>;
  /** The interface that takes over the settings, if not the one that has the old address. */
  interface?: Input<string>;
}

/** One host. Its roles and state decide which resources exist, so they are plain values. */
export interface NodeArgs {
  /** The address that the cluster uses for it now. */
  address?: Input<string>;
  /** Where it was before, for when nothing in the cluster tells. */
  previousAddress?: Input<string>;
  /** None for a host that only names the nodes, such as a load balancer. */
  roles?: Role[];
  /** `absent` drains and removes it. */
  state?: "present" | "absent";
  /** Its whole public SSH host key. Without one, `known_hosts` decides. */
  hostKey?: Input<string>;
  /** Overrides the cluster's `ssh`, key by key. */
  ssh?: SshArgs;
  /** Overrides the cluster's `network`, key by key. */
  network?: NetworkArgs;
  labels?: Record<string, Input<string>>;
  /** Each as `key=value:Effect`. */
  taints?: Input<string>[];
  /** Lets a drain delete pods whose PodDisruptionBudget allows no eviction. */
  ignoreDisruptionBudgets?: boolean;
  /** Files on this host that hold CA keys, if not beside their certificates. */
  caKeyPaths?: Input<string>[];
  /** OKD: the node group that it joins. */
  nodeGroup?: Input<string>;
  /** OKD: what the kubelet keeps back for the OS, such as `{cpu: "200m", memory: "1Gi"}`. */
  systemReserved?: Record<string, Input<string>>;
  /** OKD: what the kubelet keeps back for itself and the runtime. */
  kubeReserved?: Record<string, Input<string>>;
}

/** The same keys as under `kubemend:` in a stack file. */
export interface ClusterArgs {
  /** By Node name; by any name for a host that is no Node. */
  nodes: Record<string, NodeArgs>;
  ssh?: SshArgs;
  /** Lets kubemend change the hosts' interfaces. With `atNextBoot` it only writes their settings. */
  network?: NetworkArgs & { atNextBoot?: boolean };
  /** What clients dial, as `host:port`. */
  endpoint?: Input<string>;
  /** Old and new addresses of machines that kubemend does not log in to. */
  moved?: Record<string, Input<string>>;
  /** The value that a refusal printed. It allows that one repair, which can lose data. */
  acceptDataLoss?: Input<string>;
  /** A snapshot to restore, once: a local file, a file on a host, or the backup of a run. */
  restore?: { file?: Input<string>; host?: string; run?: Input<string> };
  /** Renews certificates that expire within 30 days. Expired ones are always renewed. */
  renewCertificates?: boolean;
  /** CA keys in PEM form that are on no host. */
  caKeys?: Input<string>[];
  /** Encrypts and opens the files of `kubemend backup`. */
  backupPassphrase?: Input<string>;
  /** Further places with an old address that may be rewritten, as the preview lists them. */
  rewrite?: Input<string>[];
  /** Restarts the pods that still mount a volume from an old address. */
  restartPods?: boolean;
  /** The installer's list of hosts, which is kept true: a local file, or a file on a host. */
  inventory?: Input<string> | { file: Input<string>; host?: string };
  /** OKD: the folder of openshift-ansible, on the machine that has the inventory. */
  playbooks?: Input<string>;
}
