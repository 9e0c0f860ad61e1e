import type { FileContext } from "../analyze/files/context.ts";
import type { AddressMap } from "../formats/address.ts";
import type { Change } from "../formats/change.ts";
import type { Markers } from "../formats/hosts-file.ts";
import type { ConfigMap } from "../formats/objects/kinds.ts";
import type { Turnover } from "../formats/roster.ts";
import type { Script } from "../formats/shell.ts";
import type { StoredConfiguration } from "../formats/stored-object.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";
import type { Situation } from "./cluster-state.ts";
import type { ComponentName } from "./component.ts";
import type { HostFacts } from "./host.ts";
import type { Probe, Wanted } from "./probe.ts";

/** What an inventory has to follow. */
export interface Census extends Turnover {
  readonly nodes: readonly NodeSpec[];
  readonly map: AddressMap;
}

/** Labels are `key` or `key=value`. */
export interface Marks {
  readonly masterLabels: readonly string[];
  readonly masterTaints: readonly string[];
  readonly workerLabels?: readonly string[];
  /** A master that is no worker is cordoned. */
  readonly cordons?: boolean;
  readonly socketAnnotation?: string;
}

/** What an installer puts on a node beside Kubernetes' own parts. A newcomer gets it from a sibling. */
export interface Companion {
  readonly name: string;
  readonly belongsOn: (node: NodeSpec) => boolean;
  /** Shell patterns. A cluster has it if the first of them matches. */
  readonly files: readonly string[];
  readonly folders?: readonly string[];
  readonly timers?: readonly string[];
  /** Its files name their own host. Otherwise they are the same everywhere. */
  readonly personal?: boolean;
}

/**
 * Where an installer puts things. Flags, certificates and ports are read from the running configuration,
 * so an adapter lists only what that does not name.
 */
export interface Distro {
  readonly name: string;
  readonly detect: (host: Probe) => boolean;
  /** Printed with every plan. */
  readonly caveat?: string;
  /** The settings that not every distribution takes. */
  readonly keys?: readonly string[];
  /** Ports beside the API's for which balancers list the masters. */
  readonly balancedPorts?: readonly number[];
  /** Its own way of rebuilding etcd from a survivor, which the owner may use too, does not give the cluster a new id. */
  readonly keepsClusterId?: boolean;
  /** Its own programs set a new node up, with the runtime and the firewall, so those are not compared with a sibling's. */
  readonly setsUpHosts?: boolean;
  /** The node that a member's name stands for, if the two differ. */
  readonly nodeOfMember?: (name: string) => string;
  /** What else to read on every host: shell patterns, units, and a script whose lines start with `note KEY`. */
  readonly probed?: {
    readonly patterns?: readonly string[];
    readonly units?: readonly string[];
    readonly script?: Script;
  };
  /** Further files and folders to read, given what was read so far. */
  readonly wanted?: (host: Probe) => Partial<Wanted>;
  /** The components, where they are not simply static pods or units. `usual` is what was found as such. */
  readonly components?: (host: Probe, usual: HostFacts["components"]) => HostFacts["components"];
  /** Corrects the rest of what was made of a host. */
  readonly read?: (usual: HostFacts) => Partial<HostFacts>;
  /** What one of its files has to follow besides the addresses. `content` has followed those. */
  readonly follow?: (context: FileContext, content: string, census: Census) => Change[];
  /** Holds the static pods. A component that is not found here is looked for as a systemd unit. */
  readonly manifests: string;
  /** Administrators' kubeconfigs on a master. The first is the one to use, and a new master gets its own. */
  readonly adminKubeconfigs: readonly string[];
  /** Shell patterns of the files that a component needs though no flag names them. */
  readonly unnamedFiles: Readonly<Partial<Record<ComponentName, readonly string[]>>>;
  /** Takes a kubelet flag that is set nowhere yet. */
  readonly kubeletFlagFile: string;
  /** The kubelet's own serving certificate and key, which it makes again when they are missing. */
  readonly kubeletServingPair: readonly string[];
  /** Shell patterns of the installer's own records, which must not bring an old address back. */
  readonly installerFiles: readonly string[];
  /** Further files of the owner's that follow a move, where no pattern tells them from the installer's own. */
  readonly ownersFiles?: (host: Probe) => string[];
  /** Whether one of those is this cluster's, where a host may keep the records of several. */
  readonly isOurs?: (host: Probe, path: string, cluster: string) => boolean;
  /** What the operator should know of the installer when the cluster changes. */
  readonly warnings?: (situation: Situation) => Problem[];
  /** The changes that keep its list of hosts true, if that is what `content` is. They may be applied twice. */
  readonly inventory?: (content: string, census: Census) => Change[];
  /** The lines around its part of /etc/hosts, other files that hold that part, and the comment that it knows its lines by. */
  readonly hostsBlock?: { readonly markers: Markers; readonly copies: readonly string[]; readonly comment?: string };
  /** It gives a host its Node's name, unless it is told not to. */
  readonly namesHosts?: boolean;
  /** Further names under which the other hosts know a host. */
  readonly aliases?: (host: Probe) => string[];
  /** Files that are named after their host. */
  readonly personalFiles?: (name: string) => string[];
  readonly companions?: readonly Companion[];
  /** Every node dials loopback, where a balancer of its own lists the masters. */
  readonly localBalancer?: (master: HostFacts) => boolean;
  /** Its programs' folders, where those are not on PATH. */
  readonly programFolders?: readonly string[];
  /** Files of the OS that it edits. A bare host gets its sibling's. */
  readonly systemFiles?: readonly string[];
  readonly storedConfiguration: readonly StoredConfiguration[];
  /** Stored settings that every new master would inherit though they name one master's address. */
  readonly perHostSettings: (stored: readonly ConfigMap[]) => { setting: string; addresses: string[] }[];
  /** How the installer marks a Node at this Kubernetes version. */
  readonly marks: (version: string) => Marks;
}
