import { setTimeout as sleep } from "node:timers/promises";
import type { KubeClient } from "../clients/kubernetes.ts";
import type { Leader } from "../model/api.ts";
import { CONTROLLERS } from "../model/component.ts";
import { electsLeader, type Host } from "../model/host.ts";
import { readLeaders } from "./api.ts";

// Twice the default lease duration. A leader that works renews every two seconds.
const STALE = 30_000;
// A candidate tries again within 4.4 s, by default.
const RETRY = 6000;
const LONGEST_LEASE_SECONDS = 150;

/**
 * Keeps the leaders that work. An old time in a lease may only show a wrong clock or a slow read,
 * so while the controller runs anywhere, such a lease is watched for a change. That takes as long as an election:
 * however old a lease is, a candidate waits its whole duration from when it first sees it.
 */
export async function confirmLeaders(
  api: KubeClient,
  leaders: readonly Leader[],
  hosts: readonly Host[],
): Promise<Leader[]> {
  const offsetOf = (leader: Leader): number =>
    hosts.find(({ hostname }) => hostname === leader.hostname)?.clockOffset ?? 0;
  let working = leaders.filter((leader) => Date.now() + offsetOf(leader) - leader.renewedAt < STALE);
  const since = Date.now();
  const leaseOf = (name: Leader["component"]): Leader | undefined =>
    leaders.find(({ component }) => component === name);
  const isAwaited = (name: Leader["component"]): boolean =>
    Date.now() - since < Math.min(leaseOf(name)?.leaseDurationSeconds ?? 0, LONGEST_LEASE_SECONDS) * 1000 + RETRY &&
    !working.some(({ component }) => component === name) &&
    hosts.some((host) => host.startedAt[name] !== undefined && electsLeader(host, name));
  while (CONTROLLERS.some(isAwaited)) {
    const awaited: Leader["component"][] = CONTROLLERS.filter(isAwaited);
    await sleep(1000);
    const renewed = (await readLeaders(api)).filter(
      ({ component, renewedAt }) => awaited.includes(component) && renewedAt !== leaseOf(component)?.renewedAt,
    );
    working = [...working, ...renewed];
  }
  return working;
}
