import { undefinedMembers } from "../../analyze/etcd/membership-plan.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { hasRecoveryFlags } from "../../analyze/files/recovery-flags.ts";
import { gains, openTurnover } from "../../analyze/nodes.ts";
import { hasQuorum, mayRestartOne } from "../../analyze/quorum.ts";
import { lifecycleOf } from "../../distros/lifecycles.ts";
import { reachable, type Seat, type Situation } from "../../model/cluster-state.ts";
import { MASTER_PARTS, type Part } from "../../model/component.ts";
import type { Site } from "../../model/host.ts";
import type { Lifecycle } from "../installer.ts";
import { followStep } from "../objects/known-steps.ts";
import { restartsService, type Stage, type Step } from "../step.ts";
import { awaitApiStep } from "./await-api.ts";
import { departureStages, removalStep } from "./departures.ts";
import { reuniteStep } from "./etcd.ts";
import { inventoryStep } from "./inventory.ts";
import { markStep } from "./node-marks.ts";
import { objectsStep } from "./objects.ts";
import { sweepStages } from "./sweep.ts";
import { Visits } from "./visit.ts";

/** Puts the changes in order. What is down is mended all at once; what works changes one host at a time. */
class Schedule {
  /** Members that cannot restart now without costing the quorum. */
  readonly deferred = new Set<string>();
  readonly #situation: Situation;
  readonly #lifecycle: Lifecycle;
  readonly #visits: Visits;
  readonly #sites: readonly Site[];
  readonly #masters: readonly Site[];
  readonly #workers: readonly Site[];
  readonly #expectsJoins: boolean;

  constructor(situation: Situation, visits: Visits) {
    this.#situation = situation;
    this.#lifecycle = lifecycleOf(situation);
    this.#visits = visits;
    this.#sites = reachable(situation);
    this.#masters = this.#sites.filter(({ node }) => node.roles.includes("control-plane"));
    this.#workers = this.#sites.filter((site) => site.node.roles.includes("worker") && !this.#masters.includes(site));
    this.#expectsJoins = situation.course.joining.length > 0 || this.#masters.some((site) => this.#joinsAsMaster(site));
  }

  #joinsAsMaster({ node }: Site): boolean {
    return gains(this.#situation, node, "control-plane");
  }

  #seatOf({ node }: Site): Seat | undefined {
    return this.#situation.course.kept.find((seat) => seat.node === node);
  }

  /** If fewer members answer us than a quorum takes, some that do not answer are voting all the same. */
  #isVoting(seat: Seat): boolean {
    const { course, membership } = this.#situation;
    const voters = membership.seats.filter(({ member }) => !member.learner);
    const answering = voters.filter(({ state }) => state === "serving").length;
    return seat.state === "serving" || (course.quorum && seat.heard && !hasQuorum(voters.length, answering));
  }

  /** A master whose API server can only work after a join. */
  #comesLater(site: Site): boolean {
    const stacked = !site.host.components.etcd?.unit && this.#situation.course.joining.includes(site.node);
    return stacked || this.#joinsAsMaster(site);
  }

  #isUp({ node }: Site): boolean {
    const { facts, course } = this.#situation;
    return facts.apiServers.includes(node.name) && !course.refound;
  }

  #mendWhatIsDown(): Stage[] {
    const situation = this.#situation;
    const { course } = situation;
    const refound = course.refound && this.#lifecycle.refound(situation, course.refound.node, course.refound.from);
    const down = course.kept.filter((seat) => !this.#isVoting(seat));
    const visits = this.#sites.flatMap((site) => {
      const { node, host } = site;
      const etcd = course.refound?.node === node || down.some((seat) => seat.node === node);
      const master =
        this.#masters.includes(site) &&
        !this.#comesLater(site) &&
        (!this.#isUp(site) || (etcd && !host.components.etcd?.unit));
      const parts: Part[] = ["host", ...(etcd ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
      return this.#visits.visit(node, host, parts, { rosters: !this.#expectsJoins });
    });
    const misplaced = course.kept.filter(
      (seat) => down.includes(seat) || (hasStaleUrl(situation, seat) && !this.#movesLive(seat)),
    );
    return [
      ...(refound?.before ?? [course.retiring.flatMap((node) => this.#lifecycle.retire(situation, node))]),
      ...this.#oneMemberAtATime(visits),
      undefinedMembers(situation).flatMap((node) => this.#lifecycle.redefineMember(situation, node)),
      ...(refound?.after ?? [reuniteStep(situation, misplaced)]),
      ...course.dead.map((seat) => [removalStep(seat, false)]),
    ];
  }

  /** While there is a quorum, a member that runs may be part of it by the time that it restarts. */
  #oneMemberAtATime(visits: Stage): Stage[] {
    const { course, facts } = this.#situation;
    const isRunning = (one: Step): boolean =>
      one.kind === "edit" && restartsService(one, "etcd") && facts.hosts[one.node]?.startedAt.etcd !== undefined;
    const later = course.quorum && !course.refound ? visits.filter(isRunning).slice(1) : [];
    return [visits.filter((one) => !later.includes(one)), ...later.map((one) => [one])];
  }

  #movesLive(seat: Seat): boolean {
    const host = this.#situation.facts.hosts[seat.node?.name ?? ""];
    return (
      seat.node !== undefined &&
      host !== undefined &&
      this.#isVoting(seat) &&
      this.#visits.restartsEtcd(seat.node, host)
    );
  }

  /** Visits working members and masters one at a time, and waits for each before the next. */
  #roll(last: boolean): Stage[] {
    const situation = this.#situation;
    const { course, facts } = situation;
    const working = course.kept.length + course.leaving.length + (last ? course.joining.length : 0);
    const isLeader = ({ node }: Site): number => Number(facts.members[node.name]?.status?.leader ?? false);
    const sites = this.#sites.toSorted((left, right) => isLeader(left) - isLeader(right));
    return sites.flatMap((site): Stage[] => {
      const seat = this.#seatOf(site);
      // A restart that can wait does so until the joins have made the cluster stronger.
      // A flag that forces a new cluster cannot: at the next start it would evict whoever has joined.
      const cannotWait = hasRecoveryFlags(site.host) || (seat !== undefined && hasStaleUrl(situation, seat));
      const due = seat ? last || cannotWait : last && course.refound?.node === site.node;
      const safe =
        !seat ||
        mayRestartOne(working + course.off.length, working) ||
        !this.#visits.restartsEtcd(site.node, site.host);
      if (due && !safe) this.deferred.add(site.node.name);
      const master = this.#masters.includes(site) && (last || !this.#comesLater(site));
      const parts: Part[] = [...(due && safe ? (["etcd"] as const) : []), ...(master ? MASTER_PARTS : [])];
      const [visit] = this.#visits.visit(site.node, site.host, parts, { rosters: last, serving: true });
      const restarts = (name: string): boolean => visit !== undefined && restartsService(visit, name);
      return [
        visit ? [visit] : [],
        seat && restarts("etcd") ? reuniteStep(situation, [seat]) : [],
        restarts("kube-apiserver") && this.#masters.includes(site) ? [awaitApiStep(site.node)] : [],
      ];
    });
  }

  #joinCores(): Stage[] {
    const situation = this.#situation;

    const later = this.#masters.filter((site) => this.#comesLater(site));
    const { joined } = openTurnover(situation);
    const newcomers = this.#masters.filter(({ node }) =>
      joined.some(({ name, role }) => name === node.name && role === "control-plane"),
    );
    return [
      ...this.#lifecycle.joinMembers(situation),
      later.flatMap(({ node, host }) => this.#visits.visit(node, host, MASTER_PARTS, { rosters: true })),
      ...this.#lifecycle.joinMasters(situation, later),
      later.map((site) => awaitApiStep(site.node)),
      ...this.#lifecycle.welcomeMasters(situation, newcomers),
    ];
  }

  /** Comes before any write to the API, since the webhook that has to admit that may run on a worker. */
  #mendWorkers(rosters: boolean): Stage {
    return this.#workers
      .filter(({ host }) => host.components.kubelet)
      .flatMap(({ node, host }) => this.#visits.visit(node, host, ["kubelet"], { rosters }));
  }

  stages(): Stage[] {
    const situation = this.#situation;
    const joins = this.#expectsJoins;
    const mending = this.#mendWhatIsDown();
    const restarted = (site: Site): boolean =>
      mending
        .flat()
        .some((one) => one.kind === "edit" && one.node === site.node.name && restartsService(one, "kube-apiserver"));
    const survivors = this.#masters.filter((site) => !this.#comesLater(site));
    const early = joins && survivors.length > 0;
    const earlyObjects = early ? objectsStep(situation, { addresses: true, rosters: false }) : [];
    const stages = [
      ...mending,
      survivors.filter(restarted).map((site) => awaitApiStep(site.node)),
      ...(joins ? this.#roll(false) : []),
      earlyObjects.length > 0 ? this.#mendWorkers(false) : [],
      earlyObjects,
      ...this.#lifecycle.prepare(situation),
      ...this.#joinCores(),
      this.#sites.flatMap(({ node, host }) => this.#visits.visit(node, host, ["host"], { rosters: true })),
      ...this.#roll(true),
      this.#mendWorkers(true),
      objectsStep(situation, { addresses: !early, rosters: true }),
      ...this.#lifecycle.joinWorkers(situation, this.#workers),
      situation.spec.nodes.flatMap((node) => markStep(situation, node)),
      // Before the drains, which would hang while the network's agents dial old addresses.
      followStep(situation),
      ...departureStages(situation),
      ...this.#lifecycle.finish(situation),
      inventoryStep(situation),
      ...sweepStages(situation),
    ];
    return stages
      .filter((stage) => stage.length > 0)
      .map((stage) => stage.map((one) => (one.kind === "edit" ? this.#lifecycle.edit(situation, one) : one)));
  }
}

/** With `visits` that were made already, only what those left is scheduled. */
export function scheduleChanges(
  situation: Situation,
  visits = new Visits(situation),
): { stages: Stage[]; deferred: string[] } {
  const schedule = new Schedule(situation, visits);
  return { stages: schedule.stages(), deferred: [...schedule.deferred] };
}
