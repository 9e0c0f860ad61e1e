import { distroOf } from "../../analyze/distro.ts";
import { balancerFiles } from "../../analyze/files/balancers.ts";
import { apiPortOf } from "../../analyze/host/endpoints.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { present, unique } from "../../collections.ts";
import { DISTROS } from "../../distros/index.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { MemberEntry } from "../../formats/logged-members.ts";
import type { Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";

// What the cluster has on record of its Nodes and members, whether or not their hosts answer.

export interface NodeRecord {
  readonly name: string;
  readonly address: string;
  readonly master: boolean;
  readonly worker: boolean;
}

export interface MemberRecord {
  readonly id: string;
  /** Its host's name, as far as the member's own tells. */
  readonly name: string;
  readonly address: string;
}

/** The masters' addresses, as the balancer that every node runs for itself lists them. */
export function balancedMasters(hosts: readonly Host[]): string[] {
  const own = hosts.flatMap((host) =>
    Object.entries(host.files).filter(([path]) => {
      const service = hostServiceOf(path, host);
      return host.components.kubelet && service?.kind === "balancer" && service.local;
    }),
  );
  return unique(own.flatMap(([, { content }]) => readBackends(content).map(({ host }) => host)));
}

/** The addresses that any balancer on these hosts sends the API's traffic to. */
export function apiBackends(hosts: readonly Host[]): string[] {
  const port = apiPortOf(hosts.find(({ components }) => components["kube-apiserver"]));
  const backends = hosts.flatMap(balancerFiles).flatMap(({ content }) => readBackends(content));
  return unique(backends.flatMap((backend) => (backend.port === port ? backend.host : []))).filter(isHostAddress);
}

/** The Nodes in the API or, while that is down, in the ledger. */
export function nodeRecords({ api, hosts: byName }: Observed, ledger: Ledger): NodeRecord[] {
  if (!api) {
    return Object.entries(ledger.nodes)
      .map(([name, { address, roles }]) => ({
        name,
        address,
        master: roles.includes("control-plane"),
        worker: roles.includes("worker"),
      }))
      .filter(({ master, worker }) => master || worker);
  }
  const hosts = Object.values(byName);
  const masters = hosts.filter(({ components }) => components["kube-apiserver"]);
  const balanced = balancedMasters(hosts);
  // Where masters are tainted, a cordon means maintenance and says nothing of the role.
  const { cordons } = distroOf(masters, DISTROS).marks(api.version);
  return api.nodes.map(({ name, addresses: [address = ""], taints, ...node }) => {
    const runsApiServer = masters.some(({ nodeName }) => nodeName === name);
    const master = node.master || runsApiServer || balanced.includes(address);
    const tainted = taints.some((taint) => taint.startsWith("node-role.kubernetes.io/"));
    return { name, address, master, worker: !master || !(tainted || (cordons && node.unschedulable)) };
  });
}

function bestView({ members }: Observed): readonly MemberEntry[] {
  const views = Object.values(members).filter((view) => view.members);
  // A first master that started over knows only itself.
  const [best] = views.toSorted(
    (a, b) => Number(b.members?.length !== 1) - Number(a.members?.length !== 1) || b.index - a.index,
  );
  return best?.members ?? [];
}

export function memberRecords(observed: Observed): MemberRecord[] {
  const members = bestView(observed);
  // An installer may put something before the host's name, and the members that still have their hosts show what.
  const prefixes = Object.values(observed.hosts).flatMap(({ etcdData, nodeName, hostname }) => {
    const name = members.find(({ id }) => id === etcdData?.memberId)?.name ?? "";
    return present([nodeName, hostname]).flatMap((own) => (name.endsWith(own) ? [name.slice(0, -own.length)] : []));
  });
  return members.map(({ id, name, peerUrls }) => ({
    id,
    name: name.slice(prefixes.find((prefix) => name.startsWith(prefix))?.length),
    address: hostOf(peerUrls[0] ?? ""),
  }));
}
