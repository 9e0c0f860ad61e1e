import type { AddressMap } from "../formats/address.ts";
import type { Change } from "../formats/change.ts";
import type { Markers } from "../formats/hosts-file.ts";
import type { NodeChanges } from "../formats/node-changes.ts";
import type { ConfigMap } from "../formats/objects/kinds.ts";
import { type Script, sh } from "../formats/shell.ts";
import type { StoredConfiguration } from "../formats/stored-object.ts";
import type { NodeSpec } from "../spec/spec.ts";
import { type ComponentName, type Components, COMPONENTS } from "./component.ts";
import type { HostSetup, Probe, Wanted } from "./probe.ts";

/** What an inventory has to follow. */
export interface InventoryChanges extends NodeChanges {
  readonly nodes: readonly NodeSpec[];
  readonly map: AddressMap;
  /** By node, the name of its etcd member, where that runs as a unit. */
  readonly memberNames?: Readonly<Record<string, string>>;
}

/** Labels are `key` or `key=value`. */
export interface NodeLabelling {
  readonly masterLabels: readonly string[];
  readonly masterTaints: readonly string[];
  readonly workerLabels?: readonly string[];
  /** A master that is no worker is cordoned. */
  readonly cordons?: boolean;
  readonly socketAnnotation?: string;
}

/** What an installer puts on a node beside Kubernetes' own parts. A newcomer gets it from a sibling. */
export interface NodeAddon {
  readonly name: string;
  readonly belongsOn: (node: NodeSpec) => boolean;
  /** In some clusters the masters have it too, and there it belongs on every node. */
  readonly mayBeOnMasters?: boolean;
  /** Shell patterns. A cluster has it if the first of them matches. */
  readonly files: readonly string[];
  readonly folders?: readonly string[];
  readonly timers?: readonly string[];
  /** Its files name their own host. Otherwise they are the same everywhere. */
  readonly personal?: boolean;
}

/**
 * Where an installer puts things. Flags, certificates and ports are read from the running configuration,
 * so a layout lists only what that does not name.
 */
export interface Layout {
  readonly name: string;
  /** The distribution that it is built on, which its hosts look like once its own files are gone. */
  readonly wraps?: string;
  readonly detect: (host: Probe) => boolean;
  /** Printed with every plan. */
  readonly caveat?: string;
  /** The settings that not every distribution takes. */
  readonly keys?: readonly string[];
  /** The key under which etcd keeps the CAs, where those are sealed with a token. */
  readonly markOfToken?: (token: string) => string;
  /** Ports beside the API's for which balancers list the masters. */
  readonly balancedPorts?: readonly number[];
  /** Its own way of rebuilding etcd from a survivor, which the owner may use too, does not give the cluster a new id. */
  readonly keepsClusterId?: boolean;
  /** Its own programs set a node up and keep its files, so kubemend neither compares those with a sibling's nor puts them back. */
  readonly setsUpHosts?: boolean;
  /** The node that a member's name stands for, if the two differ. */
  readonly nodeOfMember?: (name: string) => string;
  /** It names members by this and a number, whatever their nodes are called. */
  readonly memberPrefix?: string;
  /** What else to read on every host: shell patterns, units, and a script whose lines start with `note KEY`. */
  readonly probed?: {
    readonly patterns?: readonly string[];
    readonly units?: readonly string[];
    readonly script?: Script;
  };
  /** Further files and folders to read, given what was read so far. */
  readonly wanted?: (host: Probe) => Partial<Wanted>;
  /** The components, where they are not simply static pods or units. `usual` is what was found as such. */
  readonly components?: (host: Probe, usual: Components) => Components;
  /** Corrects the rest of what was made of a host. */
  readonly read?: (usual: HostSetup) => Partial<HostSetup>;
  /** What one of its files has to follow besides the addresses. */
  readonly follow?: (path: string, nodesNow: InventoryChanges) => Change[];
  /** Holds the static pods, unless it generates them. A component that is not here is looked for as a systemd unit. */
  readonly manifests?: string;
  /** Administrators' kubeconfigs on a master. The first is the one to use, and a new master gets its own. */
  readonly adminKubeconfigs: readonly string[];
  /** Shell patterns of the files that a component needs though no flag names them. */
  readonly unnamedFiles?: Readonly<Partial<Record<ComponentName, readonly string[]>>>;
  /** Takes a kubelet flag that is set nowhere yet. */
  readonly kubeletFlagFile?: string;
  /** Holds the client certificate that the kubelet rotates, with its key. */
  readonly kubeletClientPem?: string;
  /** The kubelet's own serving certificate and key, which it makes again when they are missing. */
  readonly kubeletServingPair?: readonly string[];
  /** Shell patterns of the installer's own records, which must not bring an old address back. */
  readonly installerFiles: readonly string[];
  /** Further files of the owner's that follow a move, where no pattern tells them from the installer's own. */
  readonly ownersFiles?: (host: Probe) => string[];
  /** Whether one of those is this cluster's, where a host may keep the records of several. */
  readonly isOurs?: (host: Probe, path: string, cluster: string) => boolean;
  /** The changes that keep its list of hosts true, if that is what `content` is. They may be applied twice. */
  readonly inventory?: (content: string, nodesNow: InventoryChanges) => Change[];
  /** The same for a file of variables beside the inventory. */
  readonly inventoryVariables?: (path: string, content: string, nodesNow: InventoryChanges) => Change[];
  /** The lines around its part of /etc/hosts, other files that hold that part, and the comment that it knows its lines by. */
  readonly hostsBlock?: { readonly markers: Markers; readonly copies: readonly string[]; readonly comment?: string };
  /** It gives a host its Node's name, unless it is told not to. */
  readonly namesHosts?: boolean;
  /** Further names under which the other hosts know a host. */
  readonly aliases?: (host: Probe) => string[];
  /** Files that are named after their host. */
  readonly personalFiles?: (name: string) => string[];
  readonly addons?: readonly NodeAddon[];
  /** Every node dials loopback, where a balancer of its own lists the masters. */
  readonly localBalancer?: (master: Probe) => boolean;
  /** Where no kubeconfig in use names the endpoint: the file on a master that does, and what it says. */
  readonly endpointOn?: (master: HostSetup) => { readonly path: string; readonly endpoint: string } | undefined;
  /** Shell patterns of the etcd snapshots that it takes. */
  readonly snapshots?: readonly string[];
  /** It has a schedule for snapshots among its settings, which takes the place of kubemend's timer. */
  readonly schedulesSnapshots?: boolean;
  /** Why no temporary API server can be run to read a backup. */
  readonly lacksApiServerProgram?: string;
  /** Its programs' folders, where those are not on PATH. */
  readonly programFolders?: readonly string[];
  /** The symbolic links that it makes on every node, each with what it says. */
  readonly links?: Readonly<Record<string, string>>;
  /** Files of the OS that it edits. A bare host gets its sibling's. */
  readonly systemFiles?: readonly string[];
  /** kube-proxy and CoreDNS are those that kubeadm installs. */
  readonly hasKubeadmAddons?: boolean;
  readonly storedConfiguration: readonly StoredConfiguration[];
  /** Stored settings that every new master would inherit though they name one master's address. */
  readonly perHostSettings?: (stored: readonly ConfigMap[]) => { setting: string; addresses: string[] }[];
  /** How the installer marks a Node at this Kubernetes version. */
  readonly marks: (version: string) => NodeLabelling;
}

/** An installer that is refused by name, since it would otherwise pass for the one that it wraps. */
export interface UnsupportedDistro {
  readonly name: string;
  /** Each is a set of paths that, all together, give it away. */
  readonly signs: readonly (readonly string[])[];
  readonly remedy?: string;
}

export interface KnownDistros<Supported extends Layout = Layout> {
  /** In the order of detection: one that wraps another comes before it. */
  readonly supported: readonly Supported[];
  /** A host with nothing on it is read as this one. */
  readonly fallback: Supported;
  readonly unsupported: readonly UnsupportedDistro[];
}

/** Some installers put their programs where only an interactive shell finds them. */
export function widenPath({ supported }: KnownDistros): Script {
  return sh`PATH=$PATH:${supported.flatMap(({ programFolders = [] }) => programFolders).join(":")}`;
}

/** Where the components' manifests usually are. */
export function manifestPaths({ manifests }: Layout): string[] {
  return manifests ? COMPONENTS.map((name) => `${manifests}/${name}.yaml`) : [];
}
