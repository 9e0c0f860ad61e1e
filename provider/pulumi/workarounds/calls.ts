// Pulumi tells a handler neither which command runs nor anything of the other resources. All handlers of one command
// share a process, so what they need of each other is kept here.
import { setTimeout as sleep } from "node:timers/promises";
import type { ResourceKind } from "../inputs.ts";

const plans = new Map<string, PromiseWithResolvers<unknown>>();
// A refresh reads the RepairPlan first, since all else depends on it, unless --target leaves it out.
const PATIENCE = 10_000;

export const keyOf = (kind: ResourceKind, { cluster, node }: { cluster: string; node?: string }): string =>
  JSON.stringify([kind, cluster, node]);

/** The program has declared these. `refresh` calls `diff` too, but no `check` first. */
export const checked = new Set<string>();

/** `read` has found something to show of these, which `refresh` does only if `diff` then reports a change. */
export const drifted = new Set<string>();

function planOf(key: string): PromiseWithResolvers<unknown> {
  const known = plans.get(key) ?? Promise.withResolvers();
  plans.set(key, known);
  return known;
}

/** Hands what a cluster's RepairPlan has, from the `program` or from the `state`, to its other resources. */
export function offerPlan(from: "program" | "state", cluster: string, properties: unknown): void {
  planOf(`${from} ${cluster}`).resolve(properties);
}

export function awaitPlan<T>(from: "program" | "state", cluster: string): Promise<T | undefined> {
  return Promise.race([planOf(`${from} ${cluster}`).promise as Promise<T>, sleep(PATIENCE, undefined, { ref: false })]);
}
