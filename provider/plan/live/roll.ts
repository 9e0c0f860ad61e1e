import { endpointOf, followMoves } from "../../analyze/addresses/endpoint.ts";
import { movesAwaiting } from "../../analyze/addresses/moves.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { kubeconfigAt } from "../../analyze/host/certificates.ts";
import { hostOf, splitHostPort } from "../../formats/address.ts";
import { type Interim, withInterim } from "../../formats/balancer.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import { type ComponentName, MASTER_PARTS, type Part } from "../../model/component.ts";
import type { Site } from "../../model/host.ts";
import { ownerOf } from "../../model/resources.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { drainApiServer } from "../../operations/api/drain-api-server.ts";
import { moveLeader } from "../../operations/etcd/move-leader.ts";
import { restartsService } from "../../operations/host/update-host.ts";
import { releaseVips } from "../../operations/network/vips.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import type { HostUpdates } from "../host-updates.ts";
import { peerUrlSteps } from "../member-steps.ts";
import { type Balancer, balancersOf, contentsOf, interimStage } from "./balancers.ts";
import { type Renaming, renamingsOf, signingStep } from "./certificates.ts";
import type { PendingMove } from "./move.ts";
import { virtualAddressesOf } from "./vips.ts";

/** Moves the members and masters one at a time, each while no client depends on it. */
export class Roll {
  readonly balancers: readonly Balancer[];
  /** How the balancers were last left. */
  interim?: Interim;
  readonly #move: PendingMove;
  readonly #updates: HostUpdates;
  readonly #sites: readonly Site[];
  readonly #situation: Situation;
  readonly #renamings: ReadonlyMap<string, readonly Renaming[]>;
  readonly #arrived: Record<string, string> = {};

  constructor(move: PendingMove, updates: HostUpdates) {
    const sites = reachable(move.situation);
    this.#move = move;
    this.#situation = move.situation;
    this.#renamings = new Map(sites.map((site) => [site.node.name, renamingsOf(move, site)]));
    this.#updates = updates;
    this.#sites = sites;
    this.balancers = balancersOf(move.situation);
    // Certificates and balancers change more than once, in steps of their own.
    for (const { node } of sites)
      updates.leaveOut(
        node,
        (this.#renamings.get(node.name) ?? []).map(({ path }) => path),
      );
    for (const { node, paths } of this.balancers) updates.leaveOut(node, paths);
  }

  signing(phase: "during" | "after"): Stage {
    return reachable(this.#situation).flatMap((site) =>
      signingStep(this.#situation, site, this.#renamings.get(site.node.name) ?? [], phase),
    );
  }

  #oldAddress({ node }: Site): string {
    return this.#move.movers.find((mover) => mover.node === node)?.old ?? node.address;
  }

  /** Clients of the endpoint wait until every API server is certified for the new one, which takes its restart. */
  #inItsTurn(site: Site): { except: string[]; alsoRestart: ComponentName[] } {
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
    return { except: clients, alsoRestart: isOutdated ? ["kube-apiserver"] : [] };
  }

  #balance(drained: string | undefined, text: string): Stage {
    const { map } = this.#move;
    this.interim = { port: apiPort(this.#situation), drained, servers: { ...this.#arrived }, listeners: map };
    return interimStage(this.#situation, this.balancers, this.interim, text);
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
    const hasPeers = this.#sites.some((other) => other.node !== node && other.node.roles.includes("control-plane"));
    const vip = hasPeers ? this.#directVip(site) : undefined;
    const purpose = `${node.name}: start keepalived`;
    const rejoin = step(this.#situation, releaseVips, { nodes: [node.name], retired: [], owner, purpose });
    return [
      hasPeers ? this.#balance(this.#oldAddress(site), `send no new connections to ${node.name}`) : [],
      [step(this.#situation, drainApiServer, { node: node.name, vip })],
      ...work,
      [step(this.#situation, awaitApi, { node: node.name })],
      // The last one would take the old address back just as that is held. It starts with its new settings instead.
      vip && !(isLast && vip in this.#move.floating) ? [rejoin] : [],
    ];
  }

  #turn(site: Site, parts: readonly Part[], isLast = false): Stage[] {
    const { node } = site;
    const { course, facts } = this.#situation;
    const update = this.#updates.update(site, parts, { rosters: true, serving: true, ...this.#inItsTurn(site) });
    const restarts = (name: string): boolean => update.some((one) => restartsService(one, name));
    const seat = parts.includes("etcd") ? course.kept.find((one) => one.node === node) : undefined;
    const handOver: Step[] =
      restarts("etcd") && facts.members[node.name]?.status?.leader && course.kept.length > 1
        ? [step(this.#situation, moveLeader, { node: node.name })]
        : [];
    const work = [
      handOver,
      update,
      seat && (restarts("etcd") || hasStaleUrl(this.#situation, seat)) ? peerUrlSteps(this.#situation, [seat]) : [],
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
    const sites = this.#sites.toSorted((left, right) => rank(left) - rank(right));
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
    const changes = (content: string): boolean =>
      this.interim !== undefined && withInterim(content, this.interim) !== content;
    return [...stages, hasDrained || this.balancers.flatMap(contentsOf).some(changes) ? last : []];
  }
}
