import { commonest, present } from "../collections.ts";
import type { Ledger } from "../formats/ledger.ts";
import type { Host } from "../model/host.ts";
import { isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";

/**
 * The copy that counts. A worker's is used only when no master has one, so that a worker cannot steer a repair.
 * One names no cluster if it was written before a restore had brought the CA.
 */
export function newestLedger(spec: Spec, hosts: Readonly<Record<string, Host>>): Ledger | undefined {
  const listed = spec.nodes.filter((node) => !node.absent);
  const [cluster] = commonest(present(listed.map(({ name }) => hosts[name]?.cluster)));
  const copies = (nodes: Spec["nodes"]): Ledger[] =>
    present(nodes.map(({ name }) => hosts[name]?.ledger))
      .filter((ledger) => !cluster || !ledger.cluster || ledger.cluster === cluster)
      .sort((left, right) => right.serial - left.serial);
  const intact = listed.filter(isControlPlaneOrEtcd).some(({ name }) => hosts[name]?.cluster);
  return copies(listed.filter(isControlPlaneOrEtcd))[0] ?? (intact ? undefined : copies(listed)[0]);
}
