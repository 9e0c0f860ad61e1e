import { setTimeout as sleep } from "node:timers/promises";
import type { KubeClient } from "../clients/kubernetes.ts";
import type { Leader } from "../model/api.ts";
import { CONTROLLERS } from "../model/component.ts";
import { electsLeader, type Host } from "../model/host.ts";
import { readLeaders } from "./api.ts";

// Twice the default lease duration. A leader that works renews every two seconds.
const STALE = 30_000;
const WATCH = 6000;

/**
 * Keeps the leaders that work. An old time in a lease may only show a wrong clock or a slow read,
 * so while the controller runs anywhere, such a lease is watched for a change.
 */
export async function confirmLeaders(
  api: KubeClient,
  leaders: readonly Leader[],
  hosts: readonly Host[],
): Promise<Leader[]> {
  const offsetOf = (leader: Leader): number =>
    hosts.find(({ hostname }) => hostname === leader.hostname)?.clockOffset ?? 0;
  let working = leaders.filter((leader) => Date.now() + offsetOf(leader) - leader.renewedAt < STALE);
  const isAwaited = (name: Leader["component"]): boolean =>
    !working.some(({ component }) => component === name) &&
    hosts.some((host) => host.startedAt[name] !== undefined && electsLeader(host, name));
  for (const until = Date.now() + WATCH; CONTROLLERS.some(isAwaited) && Date.now() < until;) {
    await sleep(1000);
    const renewed = (await readLeaders(api)).filter(
      ({ component, renewedAt }) =>
        isAwaited(component) && renewedAt !== leaders.find((one) => one.component === component)?.renewedAt,
    );
    working = [...working, ...renewed];
  }
  return working;
}
