import * as pulumi from "@pulumi/pulumi";
import { RepairError } from "../problem.ts";

/** By run of a program: the Automation API makes several in one process. */
const taken = new WeakMap<object, Set<string>>();

function claim(name: string): boolean {
  const program = pulumi.runtime.getStackResource() ?? globalThis;
  const names = taken.get(program) ?? new Set();
  const isFree = !names.has(name);
  taken.set(program, names.add(name));
  return isFree;
}

/** The provider tells repairs apart by this name alone, whatever the clusters' parents are. */
export function claimClusterName(name: string): void {
  if (!claim(`cluster ${name}`)) throw new RepairError(`Two clusters are named ${name}. Give each its own name.`);
}

/** What a node's resources are called. Cluster `a` with node `b-c` and cluster `a-b` with node `c` would clash. */
export function claimNodeName(cluster: string, node: string): string {
  return claim(`node ${cluster}-${node}`) ? `${cluster}-${node}` : `${cluster}/${node}`;
}
