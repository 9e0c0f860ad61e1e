import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Site } from "../../model/host.ts";
import { type Step, step } from "../../operations/operation.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { runningAs, unitFor } from "./config.ts";
import { joinRke2 } from "./operations.ts";
import { serverOf, serverToJoin, successorOf } from "./registration.ts";
import { planSetup, templateFor } from "./setup.ts";

export function joins({ course }: Situation, { node, host }: Site): boolean {
  return course.joining.includes(node) || (unitFor(node) === "rke2-agent" && !host.components.kubelet);
}

/** What a node's `server:` is once the joins are done. */
export function registrationOf(situation: Situation, site: Site): string {
  if (situation.course.refound?.node === site.node) return "";
  if (!joins(situation, site)) return serverOf(situation, site.host);
  const url = serverToJoin(situation, site.host, templateFor(situation, site.node));
  // Agents join after the servers, so they need not go through one that leaves.
  return (unitFor(site.node) === "rke2-agent" && successorOf(situation, site, url)) || url;
}

/** A join and a reset each start all of RKE2, in a step of their own. */
export function startsComponents({ course }: Situation, node: NodeSpec): boolean {
  return course.joining.includes(node) || course.refound?.node === node;
}

export function rke2Nodes(situation: Situation): Site[] {
  return reachable(situation).filter(({ node }) => runsKubelet(node));
}

export function joinStep(situation: Situation, { node, host }: Site): Step {
  const site = { node, host: runningAs(host, unitFor(node)) };
  const server = registrationOf(situation, site);
  return step(situation, joinRke2, {
    node: node.name,
    unit: unitFor(node),
    server,
    setup: planSetup(situation, site, server),
  });
}
