import { apiPort } from "../../analyze/files/balancers.ts";
import { closingLedger, sameLedger } from "../../analyze/next-ledger.ts";
import { unique } from "../../collections.ts";
import { saveLedger } from "../../operations/host/save-ledger.ts";
import { addAddresses } from "../../operations/network/add-addresses.ts";
import { dropAddress, editedSettings, stageNetwork } from "../../operations/network/drop-address.ts";
import { type Stage, step, type Step } from "../../operations/operation.ts";
import { isCore } from "../../spec/spec.ts";
import { backupSteps } from "../member-steps.ts";
import type { PendingMove, Relocation } from "./move.ts";
import { aroundVips } from "./vips.ts";

const ETCD_PORTS = [2379, 2380];
const KUBELET_PORT = 10250;

export function addingStage({ situation, relocations }: PendingMove): Stage {
  const changes = Object.fromEntries(relocations.map(({ node, change }) => [node.name, change]));
  const ports = unique([
    ...relocations.map(({ node }) => node.login.port ?? 22),
    ...ETCD_PORTS,
    apiPort(situation),
    KUBELET_PORT,
  ]);
  return relocations.length > 0 ? [step(situation, addAddresses, { changes, ports })] : [];
}

/** Masters and members one at a time, then the rest. */
export function dropAddresses(move: PendingMove): Stage[] {
  const drop = ({ node, change }: Relocation): Step => step(move.situation, dropAddress, { node: node.name, change });
  return aroundVips(move, [
    ...move.relocations.filter(({ node }) => isCore(node)).map((one) => [drop(one)]),
    move.relocations.filter(({ node }) => !isCore(node)).map(drop),
  ]);
}

/** All that a move at the next boot takes beforehand. The ledger tells the run after it where the hosts were. */
export function stageAddresses({ situation, relocations, present }: PendingMove): Stage[] {
  const writes = relocations
    .map(({ node, change }) => ({ node: node.name, change }))
    .filter((args) => Object.keys(editedSettings(args, situation)).length > 0)
    .map((args) => step(situation, stageNetwork, args));
  if (!present || writes.length === 0) return [];
  const ledger = closingLedger(present.situation);
  const note = step(situation, saveLedger, { ledger, owner: "RepairPlan", purpose: "where the nodes are" });
  return [backupSteps(present.situation), ...(sameLedger(ledger, present.situation.recorded) ? [] : [[note]]), writes];
}
