import { apiPort } from "../../analyze/files/balancers.ts";
import { closingLedger, sameLedger } from "../../analyze/next-ledger.ts";
import { unique } from "../../collections.ts";
import { saveLedger } from "../../operations/host/save-ledger.ts";
import { addAddresses } from "../../operations/network/add-addresses.ts";
import { dropAddress, editedSettings, stageNetwork } from "../../operations/network/drop-address.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import { backupSteps } from "../member-steps.ts";
import type { PendingMove, InterfaceChange } from "./move.ts";
import { aroundVips } from "./vips.ts";

const ETCD_PORTS = [2379, 2380];
const KUBELET_PORT = 10250;

export function addingStage({ cluster, interfaceChanges }: PendingMove): Stage {
  const changes = Object.fromEntries(interfaceChanges.map(({ node, change }) => [node.name, change]));
  const ports = unique([
    ...interfaceChanges.map(({ node }) => node.login.port ?? 22),
    ...ETCD_PORTS,
    apiPort(cluster),
    KUBELET_PORT,
  ]);
  return interfaceChanges.length > 0 ? [step(cluster, addAddresses, { changes, ports })] : [];
}

/** Masters and members one at a time, then the rest. */
export function dropAddresses(move: PendingMove): Stage[] {
  const drop = ({ node, change }: InterfaceChange): Step =>
    step(move.cluster, dropAddress, { node: node.name, change });
  return aroundVips(move, [
    ...move.interfaceChanges.filter(({ node }) => isControlPlaneOrEtcd(node)).map((one) => [drop(one)]),
    move.interfaceChanges.filter(({ node }) => !isControlPlaneOrEtcd(node)).map(drop),
  ]);
}

/** All that a move at the next boot takes beforehand. The ledger tells the run after it where the hosts were. */
export function stageAddresses({ cluster, interfaceChanges, present }: PendingMove): Stage[] {
  const writes = interfaceChanges
    .map(({ node, change }) => ({ node: node.name, change }))
    .filter((args) => Object.keys(editedSettings(args, cluster)).length > 0)
    .map((args) => step(cluster, stageNetwork, args));
  if (!present || writes.length === 0) return [];
  const ledger = closingLedger(present.cluster);
  const note = step(cluster, saveLedger, { ledger, owner: "RepairPlan", purpose: "where the nodes are" });
  return [backupSteps(present.cluster), ...(sameLedger(ledger, present.cluster.recorded) ? [] : [[note]]), writes];
}
