import { endpointOf, followMoves } from "../../analyze/addresses/endpoint.ts";
import { movesAwaiting } from "../../analyze/addresses/moves.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { kubeconfigAt } from "../../analyze/host/certificates.ts";
import { hostOf, mapAddresses, splitHostPort } from "../../formats/address.ts";
import { type Interim, withInterim } from "../../formats/balancer.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { MASTER_PARTS, type Part } from "../../model/component.ts";
import type { HostFacts, Site } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import { awaitApiStep } from "../stages/await-api.ts";
import { reuniteStep } from "../stages/etcd.ts";
import { Visits } from "../stages/visit.ts";
import { restartsService, type Stage, step, type Step } from "../step.ts";
import { type Balancer, balancersOf, contentsOf, interimStage } from "./balancers.ts";
import { type Renaming, renamingsOf, signingStep, withBothNames } from "./certificates.ts";
import type { PendingMove } from "./move.ts";
import { virtualAddressesOf } from "./vips.ts";

/** The host as if these files had followed every move, so that a visit passes them by. */
function passingBy(host: HostFacts, paths: readonly string[]): HostFacts {
  const records = paths.map((path) => {
    const state = { hash: host.files[path]?.hash ?? "", move: Infinity };
    return [path, { before: state, after: state }] as const;
  });
  return { ...host, progress: { ...host.progress, files: { ...host.progress.files, ...Object.fromEntries(records) } } };
}

/** Moves the members and masters one at a time, each while no client depends on it. */
export class Roll {
  readonly visits: Visits;
  readonly balancers: readonly Balancer[];
  /** The hosts as the ordinary visits are to see them: their certificates and balancers are seen to here. */
  readonly sites: readonly Site[];
  /** How the balancers were last left. */
  interim?: Interim;
  readonly #move: PendingMove;
  readonly #situation: Situation;
  readonly #renamings: ReadonlyMap<string, readonly Renaming[]>;
  readonly #arrived: Record<string, string> = {};

  constructor(move: PendingMove) {
    const sites = reachable(move.situation);
    this.#move = move;
    this.#situation = move.situation;
    this.#renamings = new Map(sites.map((site) => [site.node.name, renamingsOf(move, site)]));
    this.visits = new Visits(move.situation);
    this.balancers = balancersOf(move.situation);
    this.sites = sites.map(({ node, host }) => {
      const renamings = this.#renamings.get(node.name) ?? [];
      const balanced = this.balancers.find((one) => one.node === node)?.paths ?? [];
      return {
        node,
        host: passingBy(withBothNames(host, renamings), [...renamings.map(({ path }) => path), ...balanced]),
      };
    });
  }

  signing(phase: "during" | "after"): Stage {
    return reachable(this.#situation).flatMap((site) =>
      signingStep(site, this.#renamings.get(site.node.name) ?? [], phase),
    );
  }

  #oldAddress({ node }: Site): string {
    return this.#move.movers.find((mover) => mover.node === node)?.old ?? node.address;
  }

  /** Clients of the endpoint wait until every API server is certified for the new one, which takes its restart. */
  #inItsTurn(site: Site): HostFacts {
    const { ledger, endpoint } = this.#situation;
    const { node, host } = site;
    const moves = movesAwaiting(ledger, node.name);
    const clients = Object.keys(host.files).filter((path) => {
      const server = kubeconfigAt(host, path)?.server;
      return server && hostOf(server) !== this.#oldAddress(site) && followMoves(endpointOf(server), moves) === endpoint;
    });
    const certificate = host.components["kube-apiserver"]?.flags["tls-cert-file"];
    const isOutdated =
      this.#renamings.get(node.name)?.some(({ path }) => path === certificate) &&
      (host.startedAt["kube-apiserver"] ?? 0) - host.clockOffset < ((moves.at(-1)?.id ?? 0) + 1) * 1000;
    const { progress } = passingBy(host, clients);
    return {
      ...host,
      progress: { ...progress, restart: [...progress.restart, ...(isOutdated ? ["kube-apiserver"] : [])] },
    };
  }

  #balance(drained: string | undefined, text: string): Stage {
    const { map } = this.#move;
    this.interim = { port: apiPort(this.#situation), drained, servers: { ...this.#arrived }, listeners: map };
    return interimStage(this.balancers, this.interim, text);
  }

  /** The virtual address, if clients reach this master's API server through it with no balancer between. */
  #directVip({ host }: Site): string | undefined {
    const { host: dialled = "", port } = splitHostPort(this.#situation.endpoint ?? "") ?? {};
    const vip = virtualAddressesOf(host).find((address) => (this.#move.map[address] ?? address) === dialled);
    return port === apiPort(this.#situation) ? vip : undefined;
  }

  #outOfService(site: Site, work: readonly Stage[], isLast: boolean): Stage[] {
    const { node } = site;
    const owner = ownerOf(node, "control-plane");
    const hasPeers = this.sites.some((other) => other.node !== node && other.node.roles.includes("control-plane"));
    const vip = hasPeers ? this.#directVip(site) : undefined;
    const text = `${vip ? `pass ${vip} on, then ` : ""}let its API server finish its requests and stop`;
    const rejoin = step(
      { kind: "release-vips", nodes: [node.name], retired: [] },
      owner,
      `${node.name}: start keepalived`,
    );
    return [
      hasPeers ? this.#balance(this.#oldAddress(site), `send no new connections to ${node.name}`) : [],
      [step({ kind: "quiesce", node: node.name, vip }, owner, text)],
      ...work,
      [awaitApiStep(node)],
      // The last one would take the old address back just as that is held. It starts with its new settings instead.
      vip && !(isLast && vip in this.#move.floating) ? [rejoin] : [],
    ];
  }

  #turn(site: Site, parts: readonly Part[], isLast = false): Stage[] {
    const { node } = site;
    const { course, facts } = this.#situation;
    const visit = this.visits.visit(node, this.#inItsTurn(site), parts, { rosters: true, serving: true });
    const restarts = (name: string): boolean => visit.some((one) => restartsService(one, name));
    const seat = parts.includes("etcd") ? course.kept.find((one) => one.node === node) : undefined;
    const handOver: Step[] =
      restarts("etcd") && facts.members[node.name]?.status?.leader && course.kept.length > 1
        ? [
            step(
              { kind: "hand-over", node: node.name },
              ownerOf(node, "etcd"),
              "hand etcd's leadership to a member that is done",
            ),
          ]
        : [];
    const work = [
      handOver,
      visit,
      seat && (restarts("etcd") || hasStaleUrl(this.#situation, seat)) ? reuniteStep(this.#situation, [seat]) : [],
    ];
    const stages = restarts("kube-apiserver") ? this.#outOfService(site, work, isLast) : work;
    if (parts.includes("control-plane")) this.#arrived[this.#oldAddress(site)] = node.address;
    return stages;
  }

  /**
   * What is down goes first and the leader last. Members under systemd serve every API server, so the masters go
   * before the last of them: then each API server can reach a member at all times, by the old list or the new.
   */
  stages(): Stage[] {
    const { facts, course } = this.#situation;
    const isApart = ({ host }: Site): boolean => Boolean(host.components.etcd?.unit);
    const rank = ({ node: { name, roles } }: Site): number => {
      const isDown =
        (roles.includes("etcd") && !facts.members[name]?.serving) ||
        (roles.includes("control-plane") && !facts.apiServers.includes(name));
      return isDown ? -1 : Number(facts.members[name]?.status?.leader ?? false);
    };
    const sites = this.sites.toSorted((left, right) => rank(left) - rank(right));
    const isMaster = ({ node }: Site): boolean => node.roles.includes("control-plane");
    const hasYetToMove = (site: Site): number =>
      Number(
        rank(site) >= 0 && course.kept.some((seat) => seat.node === site.node && hasStaleUrl(this.#situation, seat)),
      );
    const members = sites
      .filter((site) => site.node.roles.includes("etcd") && (isApart(site) || !isMaster(site)))
      .toSorted((left, right) => hasYetToMove(left) - hasYetToMove(right));
    const stages = [
      ...members.slice(0, -1).flatMap((site) => this.#turn(site, ["etcd"])),
      ...sites
        .filter(isMaster)
        .flatMap((site, index, all) =>
          this.#turn(site, isApart(site) ? MASTER_PARTS : ["etcd", ...MASTER_PARTS], index === all.length - 1),
        ),
      ...members.slice(-1).flatMap((site) => this.#turn(site, ["etcd"])),
    ];
    const hasDrained = this.interim !== undefined;
    const last = this.#balance(undefined, "use every master, at its new address");
    const changes = (content: string): boolean => withInterim(content, this.interim as Interim) !== content;
    return [...stages, hasDrained || this.balancers.flatMap(contentsOf).some(changes) ? last : []];
  }

  /** The cluster once the roll is done, for the ordinary schedule to do the rest. */
  get outcome(): Situation {
    const { facts, course } = this.#situation;
    const kept = course.kept.map((seat) => ({
      ...seat,
      state: "serving" as const,
      member: { ...seat.member, peerUrls: seat.member.peerUrls.map((url) => mapAddresses(url, this.#move.map)) },
    }));
    const hosts = Object.fromEntries(this.sites.map(({ node, host }) => [node.name, host]));
    return {
      ...this.#situation,
      course: { ...course, kept },
      facts: { ...facts, hosts: { ...facts.hosts, ...hosts } },
    };
  }
}
