// These comments are also the descriptions in stacks/kubemend.schema.json; `npm run schema` writes that.
import type { Input } from "@pulumi/pulumi";
import type { Role } from "../formats/roles.ts";

/** What a login to a node and a login to a jump host have in common. */
export interface LoginArgs {
  /** Who logs in. On a node, a user other than root needs sudo. */
  user?: Input<string>;
  /** The port of its SSH server. */
  port?: Input<number>;
  /** The file of a private key. A relative path starts at Pulumi.yaml. */
  privateKeyPath?: Input<string>;
  /** Secret. A private key itself, rather than its path. It is never written to disk. */
  privateKey?: Input<string>;
  /** Secret. The passphrase of `privateKey`. */
  privateKeyPassword?: Input<string>;
  /** Secret. The user's password. */
  password?: Input<string>;
  /** Its whole public host key. Without one, `known_hosts` decides. */
  hostKey?: Input<string>;
  /** The socket of an SSH agent, if not the one in SSH_AUTH_SOCK. */
  agentSocketPath?: Input<string>;
  /** How many seconds to wait for a connection. The default is 8. */
  perDialTimeout?: Input<number>;
  /** How often to try to connect; -1 for no limit. The default is once, and a login gets 40 seconds in all. */
  dialErrorLimit?: Input<number>;
}

/** A host to pass through on the way to the nodes. */
export interface JumpArgs extends LoginArgs {
  /** Its name or address. */
  host: Input<string>;
}

/**
 * How to log in. What is left out comes from your OpenSSH configuration and agent.
 * A connection of `@pulumi/command` fits.
 */
export interface SshArgs extends LoginArgs {
  /** Where to log in, if not at the node's `address`. */
  host?: Input<string>;
  /** Secret. Defaults to `password`. */
  sudoPassword?: Input<string>;
  /** A host to pass through: `[USER@]HOST[:PORT]`, or the same in full. */
  jump?: Input<string | JumpArgs>;
  /** Another name for `jump`. */
  proxy?: Input<string | JumpArgs>;
}

/** A shell command of your own, which runs in each `up` in which its node has steps. */
export interface CommandArgs {
  /** The command, for `sh -e`. It is kept secret. */
  run: Input<string>;
  /** Runs it on this machine, in the folder of Pulumi.yaml, rather than on the host as root. */
  local?: Input<boolean>;
  /** Variables besides KUBEMEND_NODE, KUBEMEND_ADDRESS and KUBEMEND_PREVIOUS_ADDRESS. They are kept secret. */
  environment?: Input<Record<string, Input<string>>>;
}

/** What a kubelet keeps back from pods. */
export interface ReservationArgs {
  /** Processor time, such as `200m`. */
  cpu?: Input<string>;
  /** Memory, such as `1Gi`. */
  memory?: Input<string>;
  /** Disk, such as `10Gi`. */
  "ephemeral-storage"?: Input<string>;
  /** A number of process ids. */
  pid?: Input<string>;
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

/** The network settings that all nodes share. */
export interface ClusterNetworkArgs extends NetworkArgs {
  /** Only writes the hosts' new settings, which take effect when they boot. */
  atNextBoot?: Input<boolean>;
}

/** A snapshot: a `file`, a `file` on a `host`, or the backup of a `run`. */
export interface RestoreArgs {
  /** An etcd snapshot, or a file from `kubemend backup`. */
  file?: Input<string>;
  /** The node that has the file. Without it, the file is on this machine. */
  host?: Input<string>;
  /** The id of a run, as `kubemend backups` lists it. */
  run?: Input<string>;
}

/** A snapshot, and what is to come back from it. */
export interface RestoreObjectsArgs extends RestoreArgs {
  /** These come back with all that was in them. */
  namespaces?: Input<string | Input<string>[]>;
  /** Each as `kind/namespace/name`, or as `kind/name` for an object outside namespaces. */
  objects?: Input<string | Input<string>[]>;
}

/** The backups that each etcd host takes by itself. */
export interface BackupsArgs {
  /** How often, such as `30m`, `6h` or `1d`. */
  every: Input<string>;
  /** How many each host keeps. */
  keep: Input<number>;
  /** Secret. A command for `sh -e` that runs on the host after each backup, whose folder is in KUBEMEND_BACKUP. */
  ship?: Input<string>;
}

/** Where the installer's list of hosts is. */
export interface InventoryArgs {
  /** Its path, which on a host must be a full one. */
  file: Input<string>;
  /** The node that has the file. Without it, the file is on this machine. */
  host?: Input<string>;
}

/** One host. Its roles and state decide which resources exist, so they are plain values. */
export interface NodeArgs {
  /** The address that the cluster uses for it now. */
  address?: Input<string>;
  /** Where it was before, for when nothing in the cluster tells. */
  previousAddress?: Input<string>;
  /** Any of `etcd`, `control-plane` and `worker`. None for a host that only names the nodes, such as a load balancer. */
  roles?: Role[];
  /** `absent` drains and removes it. */
  state?: "present" | "absent";
  /** Its whole public SSH host key. Without one, `known_hosts` decides. */
  hostKey?: Input<string>;
  /** Overrides the cluster's `ssh`, key by key. */
  ssh?: Input<SshArgs>;
  /** Overrides the cluster's `network`, key by key. */
  network?: Input<NetworkArgs>;
  /** Set on the Node, and taken off when no longer declared. */
  labels?: Input<Record<string, Input<string>>>;
  /** Taints for the Node, each as `key=value:Effect`. */
  taints?: Input<Input<string>[]>;
  /** Lets a drain delete pods whose PodDisruptionBudget allows no eviction. */
  ignoreDisruptionBudgets?: Input<boolean>;
  /** Files on this host that hold CA keys, if not beside their certificates. */
  caKeyPaths?: Input<Input<string>[]>;
  /** KubeKey and Kubespray: the worker that you trust to give this one its balancer's pod and image. */
  balancerFrom?: Input<string>;
  /** OKD: the node group that it joins. */
  nodeGroup?: Input<string>;
  /** OKD: what the kubelet keeps back for the OS, such as `{cpu: "200m", memory: "1Gi"}`. */
  systemReserved?: Input<ReservationArgs | Record<string, Input<string>>>;
  /** OKD: what the kubelet keeps back for itself and the runtime. */
  kubeReserved?: Input<ReservationArgs | Record<string, Input<string>>>;
  /** Runs before a repair in which this node has steps, and may install what it lacks. Needs `@pulumi/command`. */
  before?: Input<string | CommandArgs>;
  /** Runs after this node's last step. Needs `@pulumi/command`. */
  after?: Input<string | CommandArgs>;
}

/** The same keys as under `kubemend:` in a stack file. */
export interface ClusterArgs {
  /** The hosts, by Node name; by any name for a host that is no Node. */
  nodes: Record<string, NodeArgs>;
  /** How to log in to the nodes. */
  ssh?: Input<SshArgs>;
  /** Lets kubemend change the hosts' interfaces. With `atNextBoot` it only writes their settings. */
  network?: Input<ClusterNetworkArgs>;
  /** What clients dial, as `host:port`. */
  endpoint?: Input<string>;
  /** Old and new addresses of machines that kubemend does not log in to. */
  moved?: Input<Record<string, Input<string>>>;
  /** The value that a refusal printed. It allows that one repair, which can lose data. */
  acceptDataLoss?: Input<string>;
  /** The value that the preview printed. It allows a setting that keeps a component from starting to be put back. */
  putBack?: Input<string>;
  /** The webhooks that may be bypassed while they do not answer. Each is put back once its backend runs. */
  bypassWebhooks?: Input<string | Input<string>[]>;
  /** Scheduled backups on the etcd hosts. `false` removes the schedule, and keeps the backups. */
  backups?: Input<BackupsArgs | false>;
  /** Namespaces or objects to bring back from a snapshot, once. Nothing that exists is overwritten. */
  restoreObjects?: Input<RestoreObjectsArgs>;
  /** A snapshot to restore, once: a local file, a file on a host, or the backup of a run. */
  restore?: Input<string | RestoreArgs>;
  /** Renews certificates, and extends CAs, that expire within 30 days. Expired ones are always renewed. */
  renewCertificates?: Input<boolean>;
  /** Secret. CA keys in PEM form that are on no host. */
  caKeys?: Input<string | Input<string>[]>;
  /** Secret. Encrypts and opens the files of `kubemend backup`. */
  backupPassphrase?: Input<string>;
  /** Secret. RKE2: the server token, for restoring one of its own snapshots when no server is left. */
  token?: Input<string>;
  /** Further places with an old address that may be rewritten, as the preview lists them. */
  rewrite?: Input<Input<string>[]>;
  /** Restarts the pods that still mount a volume from an old address. */
  restartPods?: Input<boolean>;
  /** The installer's list of hosts, which is kept true: a local file, or a file on a host. */
  inventory?: Input<string | InventoryArgs>;
  /** OKD: the folder of openshift-ansible, on the machine that has the inventory. */
  playbooks?: Input<string>;
}
