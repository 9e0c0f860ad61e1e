import { hasQuorum, pausesOnRestart } from "../analyze/quorum.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { updateHost } from "../operations/host/update-host.ts";
import { type Disruption, type Stage, stepsOf } from "../operations/operation.ts";
import type { Problem } from "../problem.ts";
import { withRole } from "../spec/spec.ts";

/** A stretch of the plan without the API, by the steps' numbers. `from` is 0 if it is down already. */
export interface Outage {
  readonly from: number;
  readonly until: number;
  readonly cause: "quorum" | "servers";
}

/** Who serves, stage by stage. */
class Availability {
  readonly #cluster: ClusterState;
  /** By node, or by member id where no node is known, whether a voter serves. */
  #voters: Map<string, boolean>;
  readonly #servers: Set<string>;
  readonly #dialled: string | undefined;

  constructor(cluster: ClusterState, dialled: string | undefined) {
    const members = cluster.membership.members.filter(({ entry }) => !entry.learner);
    this.#cluster = cluster;
    this.#voters = new Map(
      members.map(({ node, entry, state, isActivePeer }) => [
        node?.name ?? entry.id,
        state === "healthy" || (state === "unreachable" && isActivePeer),
      ]),
    );
    this.#servers = new Set(cluster.observed.api ? cluster.observed.apiServers : []);
    this.#dialled = dialled;
  }

  get lack(): Outage["cause"] | undefined {
    if (!hasQuorum(this.#voters.size, [...this.#voters.values()].filter(Boolean).length)) return "quorum";
    return (this.#dialled ? this.#servers.has(this.#dialled) : this.#servers.size > 0) ? undefined : "servers";
  }

  begin(disruptions: readonly Disruption[]): void {
    const { members } = this.#cluster.membership;
    for (const { node = "", restarts = [], stops = [], addsVoter, removesMember: id } of disruptions) {
      const lost = [...restarts, ...stops];
      if (addsVoter || (lost.includes("etcd") && this.#voters.has(node))) this.#voters.set(node, false);
      if (lost.includes("kube-apiserver")) this.#servers.delete(node);
      if (id) this.#voters.delete(members.find(({ entry }) => entry.id === id)?.node?.name ?? id);
    }
  }

  end(disruptions: readonly Disruption[]): void {
    for (const { node = "", awaits = [] } of disruptions) {
      if (awaits.includes("kube-apiserver")) this.#servers.add(node);
      if (!awaits.includes("etcd")) continue;
      if (node === this.#cluster.membershipPlan.newCluster?.node.name && this.lack === "quorum")
        this.#voters = new Map();
      this.#voters.set(node, true);
    }
  }
}

/** When no API server can answer or, given the master that clients dial, when that one cannot. */
export function outagesOf(cluster: ClusterState, stages: readonly Stage[], dialled?: string): Outage[] {
  const service = new Availability(cluster, dialled);
  const outages: Outage[] = [];
  let open = service.lack && { from: 0, cause: service.lack };
  for (const [index, stage] of stages.entries()) {
    const disruptions = stage.flatMap((step) => step.operation.downtime(step, cluster));
    service.begin(disruptions);
    open ??= service.lack && { from: index + 1, cause: service.lack };
    service.end(disruptions);
    if (open && (!service.lack || index === stages.length - 1)) {
      outages.push({ ...open, until: index + 1 });
      open = undefined;
    }
  }
  return outages;
}

const CAUSES: Readonly<Record<Outage["cause"], string>> = {
  quorum: "too few etcd members run for a quorum",
  servers: "no API server is ready",
};

export function span({ from, until }: Outage): string {
  if (from === 0) return `now, and until step ${until} is done`;
  return from === until ? `during step ${from}` : `from step ${from} until step ${until} is done`;
}

export function describeOutage(outage: Outage): string {
  return `The API is down ${span(outage)}: ${CAUSES[outage.cause]}.`;
}

/** For what works now, and is going to be interrupted. etcd may have other clients while the API is down. */
export function outageWarnings(cluster: ClusterState, stages: readonly Stage[]): Problem[] {
  const ahead = outagesOf(cluster, stages).filter(({ from }) => from > 0);
  if (ahead.length > 0) return ahead.map((outage) => ({ found: describeOutage(outage) }));
  const pauses =
    pausesOnRestart(withRole(cluster.spec, "etcd").length) &&
    stepsOf(stages.flat(), updateHost).some(({ guardQuorum }) => guardQuorum);
  return pauses ? [{ found: "With fewer than three members, the API pauses while etcd restarts." }] : [];
}
