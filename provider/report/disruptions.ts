import { componentsOf } from "../model/host.ts";
import type { Facts } from "../model/observed.ts";
import type { Step, StepOf } from "../plan/step.ts";
import type { Disruption } from "./tasks/effects.ts";
import { effectsOf } from "./tasks/index.ts";

export type HostDisruption = Disruption & { readonly node: string };

/** A static pod whose manifest is set aside is restarted like any other, and does not come back. */
function ofEdit({ hosts }: Facts, { node, edits, restart, disable }: StepOf<"edit">): HostDisruption {
  const removed = edits.filter(({ changes }) => changes.some(({ kind }) => kind === "set-aside"));
  const host = hosts[node];
  const stops: string[] = (host ? componentsOf(host) : [])
    .filter(({ unit, definition }) =>
      unit ? disable.includes(unit) : removed.some(({ path }) => definition.includes(path)),
    )
    .map(({ name }) => name);
  const restarts = restart.filter(({ name, reloads }) => !reloads && !stops.includes(name)).map(({ name }) => name);
  return { node, restarts, stops };
}

/** What a step takes out of service, and what it waits for. */
export function disruptionsOf(facts: Facts, step: Step): HostDisruption[] {
  switch (step.kind) {
    case "edit":
      return [ofEdit(facts, step)];
    case "quiesce":
      return [{ node: step.node, restarts: ["kube-apiserver"] }];
    case "retire-member":
      return [{ node: step.node, stops: ["etcd"] }];
    case "adopt-data":
      return [{ node: step.node, restarts: ["etcd"] }];
    case "join-member":
      return [{ node: step.node, awaits: ["etcd"] }];
    case "reunite":
      return Object.keys(step.peerUrls).map((node) => ({ node, awaits: ["etcd"] }));
    case "await-api":
      return [{ node: step.node, awaits: ["kube-apiserver"] }];
    case "distro":
      return [{ node: step.node, ...effectsOf(step).disruption(step) }];
    default:
      return [];
  }
}
