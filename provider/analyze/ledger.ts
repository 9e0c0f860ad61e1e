import { commonest, present } from "../collections.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { Host } from "../model/host.ts";
import { isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";

/**
 * The copy that counts. A worker's is used only when no master has one, so that a worker cannot steer a repair.
 * One names no cluster if it was written before a restore had brought the CA.
 */
export function newestCopy(hosts: readonly Host[], masters: readonly Host[]): Ledger | undefined {
  const [cluster] = commonest(present(hosts.map((host) => host.cluster)));
  const newest = (among: readonly Host[]): Ledger | undefined =>
    present(among.map(({ ledger }) => ledger))
      .filter((ledger) => !cluster || !ledger.cluster || ledger.cluster === cluster)
      .sort((left, right) => right.serial - left.serial)[0];
  return newest(masters) ?? (masters.some((host) => host.cluster) ? undefined : newest(hosts));
}

export function newestLedger(spec: Spec, hosts: Readonly<Record<string, Host>>): Ledger | undefined {
  const listed = spec.nodes.filter((node) => !node.absent);
  const hostsOf = (nodes: Spec["nodes"]): Host[] => present(nodes.map(({ name }) => hosts[name]));
  return newestCopy(hostsOf(listed), hostsOf(listed.filter(isControlPlaneOrEtcd)));
}
