import { hostOf } from "../../formats/address.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { etcdServersOf } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { addressOn, leadsTo } from "../host/dialled.ts";

export function servesSecondCluster({ membership, observed }: ClusterState, node: string): boolean {
  return Boolean(observed.members[node]?.serving) && membership.splitBrain.some(({ name }) => name === node);
}

/** An API server on a second etcd cluster is ready too. What it lists is not the cluster's, whose objects are then unknown. */
export function withoutApiOf(splitBrain: readonly NodeSpec[], observed: Observed): Observed {
  const server = observed.hosts[observed.api?.server ?? ""];
  if (!server) return observed;
  const dialled = etcdServersOf(server).map((url) => addressOn(server, hostOf(url)));
  const isApart = splitBrain.some(
    ({ name }) => observed.members[name]?.serving && dialled.some((one) => leadsTo(server, one, observed.hosts[name])),
  );
  return isApart ? { ...observed, api: undefined, workloads: undefined } : observed;
}
