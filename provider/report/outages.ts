import { hasQuorum } from "../analyze/quorum.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { Disruption } from "../operations/operation.ts";
import type { Plan } from "../plan/plan-type.ts";

/** A stretch of the plan without the API, by the steps' numbers. `from` is 0 if it is down already. */
export interface Outage {
  readonly from: number;
  readonly until: number;
  readonly cause: "quorum" | "servers";
}

/** Who serves, stage by stage. */
class Availability {
  readonly #situation: Situation;
  /** By node, or by member id where no node is known, whether a voter serves. */
  #voters: Map<string, boolean>;
  readonly #servers: Set<string>;
  readonly #dialled: string | undefined;

  constructor(situation: Situation, dialled: string | undefined) {
    const seats = situation.membership.seats.filter(({ member }) => !member.learner);
    this.#situation = situation;
    this.#voters = new Map(
      seats.map(({ node, member, state, heard }) => [
        node?.name ?? member.id,
        state === "serving" || (state === "off" && heard),
      ]),
    );
    this.#servers = new Set(situation.facts.api ? situation.facts.apiServers : []);
    this.#dialled = dialled;
  }

  get lack(): Outage["cause"] | undefined {
    if (!hasQuorum(this.#voters.size, [...this.#voters.values()].filter(Boolean).length)) return "quorum";
    return (this.#dialled ? this.#servers.has(this.#dialled) : this.#servers.size > 0) ? undefined : "servers";
  }

  begin(disruptions: readonly Disruption[]): void {
    const { seats } = this.#situation.membership;
    for (const { node = "", restarts = [], stops = [], addsVoter, removesMember: id } of disruptions) {
      const lost = [...restarts, ...stops];
      if (addsVoter || (lost.includes("etcd") && this.#voters.has(node))) this.#voters.set(node, false);
      if (lost.includes("kube-apiserver")) this.#servers.delete(node);
      if (id) this.#voters.delete(seats.find(({ member }) => member.id === id)?.node?.name ?? id);
    }
  }

  end(disruptions: readonly Disruption[]): void {
    for (const { node = "", awaits = [] } of disruptions) {
      if (awaits.includes("kube-apiserver")) this.#servers.add(node);
      if (!awaits.includes("etcd")) continue;
      if (node === this.#situation.course.refound?.node.name && this.lack === "quorum") this.#voters = new Map();
      this.#voters.set(node, true);
    }
  }
}

/** When no API server can answer or, given the master that clients dial, when that one cannot. */
export function outagesOf(situation: Situation, { stages }: Plan, dialled?: string): Outage[] {
  const service = new Availability(situation, dialled);
  const outages: Outage[] = [];
  let open = service.lack && { from: 0, cause: service.lack };
  for (const [index, stage] of stages.entries()) {
    const disruptions = stage.flatMap((step) => step.operation.downtime(step, situation));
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
