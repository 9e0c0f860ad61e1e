import { endpointOf, followMoves } from "../../analyze/addresses/endpoint.ts";
import { movesAwaiting } from "../../analyze/addresses/moves.ts";
import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { kubeconfigAt } from "../../analyze/host/certificates.ts";
import { hostOf, splitHostPort } from "../../formats/address.ts";
import { type Interim, withInterim } from "../../formats/balancer.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import { type ComponentName, MASTER_PARTS, type HostPart } from "../../model/component.ts";
import type { NodeWithHost } from "../../model/host.ts";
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
export class LiveMove {
  readonly balancers: readonly Balancer[];
  /** How the balancers were last left. */
  interim?: Interim;
  readonly #move: PendingMove;
  readonly #updates: HostUpdates;
  readonly #targets: readonly NodeWithHost[];
  readonly #cluster: ClusterState;
  readonly #renamings: ReadonlyMap<string, readonly Renaming[]>;
  readonly #arrived: Record<string, string> = {};

  constructor(move: PendingMove, updates: HostUpdates) {
    const targets = reachable(move.cluster);
    this.#move = move;
    this.#cluster = move.cluster;
    this.#renamings = new Map(targets.map((target) => [target.node.name, renamingsOf(move, target)]));
    this.#updates = updates;
    this.#targets = targets;
    this.balancers = balancersOf(move.cluster);
    // Certificates and balancers change more than once, in steps of their own.
    for (const { node } of targets)
      updates.leaveOut(
        node,
        (this.#renamings.get(node.name) ?? []).map(({ path }) => path),
      );
    for (const { node, paths } of this.balancers) updates.leaveOut(node, paths);
  }

  signing(phase: "during" | "after"): Stage {
    return reachable(this.#cluster).flatMap((target) =>
      signingStep(this.#cluster, target, this.#renamings.get(target.node.name) ?? [], phase),
    );
  }

  #oldAddress({ node }: NodeWithHost): string {
    return this.#move.addressChanges.find((addressChange) => addressChange.node === node)?.old ?? node.address;
  }

  /** Clients of the endpoint wait until every API server is certified for the new one, which takes its restart. */
  #inItsTurn(target: NodeWithHost): { except: string[]; alsoRestart: ComponentName[] } {
    const { ledger, endpoint } = this.#cluster;
    const { node, host } = target;
    const moves = movesAwaiting(ledger, node.name);
    const clients = Object.keys(host.files).filter((path) => {
      const server = kubeconfigAt(host, path)?.server;
      return (
        server && hostOf(server) !== this.#oldAddress(target) && followMoves(endpointOf(server), moves) === endpoint
      );
    });
    const certificate = host.components["kube-apiserver"]?.flags["tls-cert-file"];
    const isOutdated =
      this.#renamings.get(node.name)?.some(({ path }) => path === certificate) &&
      (host.startedAt["kube-apiserver"] ?? 0) - host.clockOffset < ((moves.at(-1)?.id ?? 0) + 1) * 1000;
    return { except: clients, alsoRestart: isOutdated ? ["kube-apiserver"] : [] };
  }

  #balance(drained: string | undefined, text: string): Stage {
    const { map } = this.#move;
    this.interim = { port: apiPort(this.#cluster), drained, servers: { ...this.#arrived }, listeners: map };
    return interimStage(this.#cluster, this.balancers, this.interim, text);
  }

  /** The virtual address, if clients reach this master's API server through it with no balancer between. */
  #directVip({ host }: NodeWithHost): string | undefined {
    const { host: dialled = "", port } = splitHostPort(this.#cluster.endpoint ?? "") ?? {};
    const vip = virtualAddressesOf(host).find((address) => (this.#move.map[address] ?? address) === dialled);
    return port === apiPort(this.#cluster) ? vip : undefined;
  }

  #outOfService(target: NodeWithHost, work: readonly Stage[], isLast: boolean): Stage[] {
    const { node } = target;
    const owner = ownerOf(node, "control-plane");
    const hasPeers = this.#targets.some((other) => other.node !== node && other.node.roles.includes("control-plane"));
    const vip = hasPeers ? this.#directVip(target) : undefined;
    const purpose = `${node.name}: start keepalived`;
    const rejoin = step(this.#cluster, releaseVips, { nodes: [node.name], retired: [], owner, purpose });
    return [
      hasPeers ? this.#balance(this.#oldAddress(target), `send no new connections to ${node.name}`) : [],
      [step(this.#cluster, drainApiServer, { node: node.name, vip })],
      ...work,
      [step(this.#cluster, awaitApi, { node: node.name })],
      // The last one would take the old address back just as that is held. It starts with its new settings instead.
      vip && !(isLast && vip in this.#move.vipMap) ? [rejoin] : [],
    ];
  }

  #turn(target: NodeWithHost, parts: readonly HostPart[], isLast = false): Stage[] {
    const { node } = target;
    const { membershipPlan, observed } = this.#cluster;
    const update = this.#updates.update(target, parts, { nodeLists: true, serving: true, ...this.#inItsTurn(target) });
    const restarts = (name: string): boolean => update.some((one) => restartsService(one, name));
    const member = parts.includes("etcd") ? membershipPlan.kept.find((one) => one.node === node) : undefined;
    const handOver: Step[] =
      restarts("etcd") && observed.members[node.name]?.status?.leader && membershipPlan.kept.length > 1
        ? [step(this.#cluster, moveLeader, { node: node.name })]
        : [];
    const work = [
      handOver,
      update,
      member && (restarts("etcd") || hasStaleUrl(this.#cluster, member)) ? peerUrlSteps(this.#cluster, [member]) : [],
    ];
    const stages = restarts("kube-apiserver") ? this.#outOfService(target, work, isLast) : work;
    if (parts.includes("control-plane")) this.#arrived[this.#oldAddress(target)] = node.address;
    return stages;
  }

  /**
   * What is down goes first and the leader last. Members under systemd serve every API server, so the masters go
   * before the last of them: then each API server can reach a member at all times, by the old list or the new.
   */
  stages(): Stage[] {
    const { observed, membershipPlan } = this.#cluster;
    const isApart = ({ host }: NodeWithHost): boolean => Boolean(host.components.etcd?.unit);
    const rank = ({ node: { name, roles } }: NodeWithHost): number => {
      const isDown =
        (roles.includes("etcd") && !observed.members[name]?.serving) ||
        (roles.includes("control-plane") && !observed.apiServers.includes(name));
      return isDown ? -1 : Number(observed.members[name]?.status?.leader ?? false);
    };
    const targets = this.#targets.toSorted((left, right) => rank(left) - rank(right));
    const isMaster = ({ node }: NodeWithHost): boolean => node.roles.includes("control-plane");
    const hasYetToMove = (target: NodeWithHost): number =>
      Number(
        rank(target) >= 0 &&
          membershipPlan.kept.some((member) => member.node === target.node && hasStaleUrl(this.#cluster, member)),
      );
    const members = targets
      .filter((target) => target.node.roles.includes("etcd") && (isApart(target) || !isMaster(target)))
      .toSorted((left, right) => hasYetToMove(left) - hasYetToMove(right));
    const stages = [
      ...members.slice(0, -1).flatMap((target) => this.#turn(target, ["etcd"])),
      ...targets
        .filter(isMaster)
        .flatMap((target, index, all) =>
          this.#turn(target, isApart(target) ? MASTER_PARTS : ["etcd", ...MASTER_PARTS], index === all.length - 1),
        ),
      ...members.slice(-1).flatMap((target) => this.#turn(target, ["etcd"])),
    ];
    const hasDrained = this.interim !== undefined;
    const last = this.#balance(undefined, "use every master, at its new address");
    const changes = (content: string): boolean =>
      this.interim !== undefined && withInterim(content, this.interim) !== content;
    return [...stages, hasDrained || this.balancers.flatMap(contentsOf).some(changes) ? last : []];
  }
}
