import type { Problem } from "../problem.ts";
import { type Fields, readFields } from "./read-fields.ts";
import { clusterNetworkFields, networkFields } from "./schema.ts";
import type { NetworkSpec, NodeSpec } from "./spec.ts";

export type SharedNetwork = Fields<typeof clusterNetworkFields>;

const GIVE_PREFIX = "Give the new subnet's, such as `prefix: 24`.";

export function parseSharedNetwork(input: unknown, problems: Problem[]): SharedNetwork {
  return readFields(clusterNetworkFields, input, { prefix: "kubemend:network." }, problems);
}

/** A node's own keys override the cluster's. Without a prefix from either, its interfaces are not kubemend's. */
export function parseNodeNetwork(
  node: string,
  input: unknown,
  shared: SharedNetwork,
  problems: Problem[],
): NetworkSpec | undefined {
  const known = problems.length;
  const fields = { ...shared, ...readFields(networkFields, input, { prefix: "network.", node }, problems) };
  const { prefix, gateway } = fields;
  if (prefix) return { prefix, gateway, interface: fields.interface };
  if (input && problems.length === known) {
    problems.push({ node, found: "its network has no prefix.", remedy: GIVE_PREFIX });
  }
  return undefined;
}

/** For a `kubemend:network` that was given, and that no node can use. */
export function unusedNetwork(nodes: readonly NodeSpec[], problems: readonly Problem[]): Problem[] {
  const isUsed = nodes.some(({ network }) => network) || problems.some(({ found }) => found.includes("prefix"));
  return isUsed ? [] : [{ found: "kubemend:network has no prefix.", remedy: GIVE_PREFIX }];
}
