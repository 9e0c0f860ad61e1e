import type { Host } from "../host.ts";
import type { Cluster } from "../cluster.ts";
import type { Release, Versions } from "../release.ts";

export interface HostPlan {
  name: string;
  address: string;
  master?: boolean;
  /** Runs etcd. */
  member?: boolean;
  /** Has no container runtime and no Kubernetes packages. */
  plain?: boolean;
  /** Its kubelet is given --node-ip. */
  nodeIp?: boolean;
  /** Its Node's name, if that is not the host's. */
  node?: string;
}

/** Where a distribution keeps things on a host. */
export interface Layout {
  /** Files that exist just on the hosts that run these. */
  apiServer: string;
  etcd: string;
  kubelet: string;
  adminKubeconfig: string;
  etcdClient: { cacert: string; cert: string; key: string };
  /** The host whose disk has the administrator's kubeconfig, if masters have none. */
  adminHost?: string;
  /** Where a host reaches its own servers, if not at the usual ports on loopback. */
  apiUrl?: (host: Host) => string;
  etcdUrl?: (host: Host) => string;
  /** Only the hosts can resolve or reach the endpoint, so it is asked with a master's own kubectl. */
  endpointIsInternal?: boolean;
  /** What clients dial, if the administrator's kubeconfig names only loopback. */
  endpointUrl?: (master: Host) => string;
}

export interface Kind {
  name: string;
  hosts: HostPlan[];
  layout: Layout;
  versions?: Versions;
  /** Builds a further layer of programs that all hosts have, blank ones too. */
  layer?: () => Promise<string>;
  /** Builds a layer that the original nodes have in place of the packages. A host that is wiped or added has a bare OS. */
  programs?: (release: Release) => Promise<string>;
  /** Turns the running blank hosts into a cluster. */
  install: (cluster: Cluster, release: Release) => Promise<void>;
  /** Starts what its owner starts by hand after a boot. */
  startByHand?: (cluster: Cluster) => Promise<unknown>;
  /** The modules behind `install`: editing one of them rebuilds the cluster. */
  sources: string[];
}
