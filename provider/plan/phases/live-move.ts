import { isInterim } from "../../formats/balancer.ts";
import { hasAddress } from "../../model/host.ts";
import { awaitQuiet } from "../../operations/network/await-quiet.ts";
import { awaitEndpoint } from "../../operations/network/vips.ts";
import { type Stage, step } from "../../operations/operation.ts";
import { balancersOf, contentsOf, finalStage } from "../live/balancers.ts";
import { dropAddresses } from "../live/interfaces.ts";
import { holdOldVips, releaseOldVips } from "../live/vips.ts";
import type { Schedule } from "../schedule.ts";

export function certifyBothAddresses({ live }: Schedule): Stage[] {
  return live ? [live.signing("during")] : [];
}

export function moveMembersAndMasters({ live }: Schedule): Stage[] {
  return live?.stages() ?? [];
}

export function moveEndpoint({ live, move, cluster, targets, masters, updates }: Schedule): Stage[] {
  if (!live) return [];
  const [vips, { endpoint }, node] = [Object.keys(move.vipMap), cluster, masters[0]?.node.name];
  const update = (holders: boolean): Stage =>
    targets
      .filter(({ host }) => vips.some((address) => hasAddress(host, address)) === holders)
      .flatMap((target) => updates.update(target, ["host"], { nodeLists: true }));
  return [
    holdOldVips(move),
    // keepalived ignores a peer with other addresses, so a standby that still had the old ones would claim them.
    update(false),
    update(true),
    node && endpoint && vips.length > 0 ? [step(cluster, awaitEndpoint, { node, endpoint })] : [],
  ];
}

/** Without a live move, this mends what an interrupted one has left. */
export function leaveOldAddresses({ live, move, cluster }: Schedule): Stage[] {
  const addresses = [...move.interfaceChanges.map(({ old }) => old), ...(live ? Object.keys(move.vipMap) : [])];
  const quiet = addresses.length > 0 ? [step(cluster, awaitQuiet, { addresses })] : [];
  if (live)
    return [
      quiet,
      live.signing("after"),
      finalStage(cluster, live.balancers, move.map, live.interim),
      releaseOldVips(move, true),
    ];
  const drained = balancersOf(cluster).filter((balancer) => contentsOf(balancer).some(isInterim));
  return [finalStage(cluster, drained, {}), quiet, releaseOldVips(move, false)];
}

export const dropOldAddresses = ({ move }: Schedule): Stage[] => dropAddresses(move);
