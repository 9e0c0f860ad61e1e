import { hasQuorum } from "../analyze/quorum.ts";
import { atLeast } from "../formats/version.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { Plan, Stage } from "../plan/step.ts";
import { disruptionsOf, type HostDisruption } from "./disruptions.ts";

/** A stretch of the plan without the API, by the steps' numbers. `from` is 0 if it is down already. */
export interface Outage {
  readonly from: number;
  readonly until: number;
  readonly cause: "quorum" | "servers";
}

/** Who serves, stage by stage. */
class Service {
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

  begin(stage: Stage, disruptions: readonly HostDisruption[]): void {
    const { membership, facts } = this.#situation;
    for (const { node, restarts = [], stops = [] } of disruptions) {
      const lost = [...restarts, ...stops];
      if (lost.includes("etcd") && this.#voters.has(node)) this.#voters.set(node, false);
      if (lost.includes("kube-apiserver")) this.#servers.delete(node);
    }
    const lacksLearners = Object.values(facts.members).some(({ status }) => status && !atLeast(status.version, 3, 4));
    for (const step of stage) {
      if (step.kind === "join-member" && lacksLearners) this.#voters.set(step.node, false);
      if (step.kind !== "remove-member") continue;
      this.#voters.delete(membership.seats.find(({ member }) => member.id === step.id)?.node?.name ?? step.id);
    }
  }

  end(disruptions: readonly HostDisruption[]): void {
    for (const { node, awaits = [] } of disruptions) {
      if (awaits.includes("kube-apiserver")) this.#servers.add(node);
      if (!awaits.includes("etcd")) continue;
      if (node === this.#situation.course.refound?.node.name && this.lack === "quorum") this.#voters = new Map();
      this.#voters.set(node, true);
    }
  }
}

/** When no API server can answer or, given the master that clients dial, when that one cannot. */
export function outagesOf(situation: Situation, { stages }: Plan, dialled?: string): Outage[] {
  const service = new Service(situation, dialled);
  const outages: Outage[] = [];
  let open = service.lack && { from: 0, cause: service.lack };
  for (const [index, stage] of stages.entries()) {
    const disruptions = stage.flatMap((step) => disruptionsOf(situation.facts, step));
    service.begin(stage, disruptions);
    open ??= service.lack && { from: index + 1, cause: service.lack };
    service.end(disruptions);
    if (open && (!service.lack || index === stages.length - 1)) {
      outages.push({ ...open, until: index + 1 });
      open = undefined;
    }
  }
  return outages;
}
