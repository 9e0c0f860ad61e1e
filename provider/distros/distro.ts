import type { ConfigMap } from "../clients/kubernetes.ts";
import type { Turnover } from "../formats/roster.ts";
import type { ComponentName, Probe } from "../survey/facts.ts";

/** What the objects in the API have to follow. */
export interface ObjectChanges extends Turnover {
  readonly endpoint?: string;
  readonly apiPort: number;
}

/** A ConfigMap that names addresses. */
export interface StoredConfiguration {
  readonly namespace: string;
  readonly name: string;
  /** Selects the pods that read it only when they start. */
  readonly readers?: string;
  /** Edits one value after its addresses were mapped. Doing so twice changes nothing more. */
  readonly follow: (key: string, value: string, changes: ObjectChanges) => string;
}

/**
 * Where an installer puts things. Flags, certificates and ports are read from the running configuration,
 * so an adapter lists only what that does not name.
 */
export interface Distro {
  readonly name: string;
  readonly detect: (host: Probe) => boolean;
  /** Holds the static pods. A component that is not found here is looked for as a systemd unit. */
  readonly manifests: string;
  /** Administrators' kubeconfigs on a master. The first is the one to use, and a new master gets its own. */
  readonly adminKubeconfigs: readonly string[];
  /** Files that a component needs though no flag names them. */
  readonly unnamedFiles: Readonly<Partial<Record<ComponentName, readonly string[]>>>;
  /** Takes a kubelet flag that is set nowhere yet. */
  readonly kubeletFlagFile: string;
  /** The kubelet's own serving certificate and key, which it makes again when they are missing. */
  readonly kubeletServingPair: readonly string[];
  /** Shell patterns of the installer's own records, which must not bring an old address back. */
  readonly installerFiles: readonly string[];
  readonly storedConfiguration: readonly StoredConfiguration[];
  /** Stored settings that every new master would inherit though they name one master's address. */
  readonly perHostSettings: (stored: readonly ConfigMap[]) => { setting: string; addresses: string[] }[];
  /** How the installer marks a Node at this Kubernetes version. */
  readonly marks: (version: string) => { masterLabels: string[]; masterTaints: string[]; socketAnnotation?: string };
}
