import { isInterim } from "../../formats/balancer.ts";
import { hasAddress } from "../../model/host.ts";
import { listOf } from "../../problem.ts";
import { scheduleChanges } from "../stages/schedule.ts";
import { type Stage, step } from "../step.ts";
import { balancersOf, contentsOf, finalStage } from "./balancers.ts";
import { dropAddresses } from "./interfaces.ts";
import type { PendingMove } from "./move.ts";
import { Roll } from "./roll.ts";
import { holdOldVips, releaseOldVips } from "./vips.ts";

type Changes = ReturnType<typeof scheduleChanges>;

/** Deleting an address under its sockets leaves them hanging, and with them etcd's quorum. */
function awaitQuiet(addresses: readonly string[]): Stage {
  const text = `wait until no connection of the cluster uses ${listOf(addresses)}`;
  return addresses.length > 0 ? [step({ kind: "await-quiet", addresses }, "ClusterHealth", text)] : [];
}

function awaitEndpoint({ situation: { spec, endpoint }, floating }: PendingMove): Stage {
  const node = spec.nodes.find(({ roles }) => roles.includes("control-plane"))?.name;
  if (!node || !endpoint || Object.keys(floating).length === 0) return [];
  return [step({ kind: "await-endpoint", node, endpoint }, "ClusterHealth", `wait until it reaches ${endpoint}`)];
}

function scheduleLive(move: PendingMove): Changes {
  const roll = new Roll(move);
  const visitHosts = (holders: boolean): Stage =>
    roll.sites
      .filter(({ host }) => Object.keys(move.floating).some((address) => hasAddress(host, address)) === holders)
      .flatMap(({ node, host }) => roll.visits.visit(node, host, ["host"], { rosters: true }));
  const first = [
    roll.signing("during"),
    ...roll.stages(),
    holdOldVips(move),
    // keepalived ignores a peer with other addresses, so a standby that still had the old ones would claim them.
    visitHosts(false),
    visitHosts(true),
    awaitEndpoint(move),
  ];
  const rest = scheduleChanges(roll.outcome, roll.visits);
  const last = [
    awaitQuiet([...move.relocations.map(({ old }) => old), ...Object.keys(move.floating)]),
    roll.signing("after"),
    finalStage(roll.balancers, move.map, roll.interim),
    releaseOldVips(move, true),
  ];
  return { ...rest, stages: [...first, ...rest.stages, ...last] };
}

/** The ordinary repair, and then whatever an interrupted live move has left. */
function scheduleRepair(move: PendingMove): Changes {
  const repair = scheduleChanges(move.situation);
  const drained = balancersOf(move.situation).filter((balancer) => contentsOf(balancer).some(isInterim));
  const last = [
    finalStage(drained, {}),
    awaitQuiet(move.relocations.map(({ old }) => old)),
    releaseOldVips(move, false),
  ];
  return { ...repair, stages: [...repair.stages, ...last] };
}

/** All changes between the opening and the closing ledger. */
export function scheduleMove(move: PendingMove): Changes {
  const { stages, deferred } = move.mode === "live" ? scheduleLive(move) : scheduleRepair(move);
  return { deferred, stages: [...stages, ...dropAddresses(move)].filter((stage) => stage.length > 0) };
}
