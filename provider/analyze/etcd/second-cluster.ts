import { hostOf, isLoopback } from "../../formats/address.ts";
import { addressIn, HOSTS_FILE } from "../../formats/hosts-file.ts";
import { etcdServersOf, hasAddress } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import type { NodeSpec } from "../../spec/spec.ts";

/** An API server on a second etcd cluster is ready too. What it lists is not the cluster's, whose objects are then unknown. */
export function withoutApiOf(splitBrain: readonly NodeSpec[], observed: Observed): Observed {
  const server = observed.hosts[observed.api?.server ?? ""];
  if (!server) return observed;
  const dialled = etcdServersOf(server)
    .map(hostOf)
    .map((name) => addressIn(server.files[HOSTS_FILE]?.content ?? "", name) ?? name);
  const isApart = splitBrain.some(
    ({ name }) =>
      observed.members[name]?.serving &&
      dialled.some((one) => (isLoopback(one) ? name === server.name : hasAddress(observed.hosts[name], one))),
  );
  return isApart ? { ...observed, api: undefined, workloads: undefined } : observed;
}
