import { apiPort } from "../../analyze/files/balancers.ts";
import { unique } from "../../collections.ts";
import type { Attachment } from "../../formats/network/format.ts";
import { readdress } from "../../formats/network/index.ts";
import { ownerOf } from "../../model/resources.ts";
import { listOf } from "../../problem.ts";
import { isCore } from "../../spec/spec.ts";
import { closingLedger, sameLedger } from "../ledgers.ts";
import { backupSteps } from "../stages/etcd.ts";
import { type Stage, type Step, step } from "../step.ts";
import type { PendingMove, Relocation } from "./move.ts";
import { aroundVips } from "./vips.ts";

const ETCD_PORTS = [2379, 2380];
const KUBELET_PORT = 10250;

function describe({ address, prefix, device, gateway }: Attachment): string {
  return `${address}/${prefix} on ${device}${gateway ? ` via ${gateway}` : ""}`;
}

/** A mistyped prefix is refused, but the plan that would show it is made first. */
function changedFiles({ network, change }: Relocation): string[] {
  const isValid = change.to.prefix <= 32 || change.to.address.includes(":");
  const paths = isValid ? Object.keys(readdress(network.files, change)) : [];
  return paths.map((path) => `${path}: ${describe(change.from)} => ${describe(change.to)}`);
}

/** One step for all hosts, so that a failure on any can be undone on all. */
export function addAddresses({ situation, relocations }: PendingMove): Stage {
  if (relocations.length === 0) return [];
  const logins = relocations.map(({ node }) => node.login.port ?? 22);
  return [
    {
      kind: "add-addresses",
      changes: Object.fromEntries(relocations.map(({ node, change }) => [node.name, change])),
      ports: unique([...logins, ...ETCD_PORTS, apiPort(situation), KUBELET_PORT]),
      title: `add the new addresses of ${listOf(relocations.map(({ node }) => node.name))}`,
      lines: relocations.map(({ node, change }) => ({
        resource: ownerOf(node, "host"),
        text: `add ${describe(change.to)}; undo that unless a fresh login and the other hosts reach it`,
      })),
    },
  ];
}

/** Masters and members one at a time, then the rest. */
export function dropAddresses(move: PendingMove): Stage[] {
  const drop = (relocation: Relocation): Step => {
    const { node, old, change } = relocation;
    const text = `drop ${old} for good; undo that unless a fresh login works`;
    return step(
      { kind: "drop-address", node: node.name, change },
      ownerOf(node, "host"),
      text,
      changedFiles(relocation),
    );
  };
  return aroundVips(move, [
    ...move.relocations.filter(({ node }) => isCore(node)).map((one) => [drop(one)]),
    move.relocations.filter(({ node }) => !isCore(node)).map(drop),
  ]);
}

/** All that a move at the next boot takes beforehand. The ledger tells the run after it where the hosts were. */
export function stageAddresses({ relocations, present }: PendingMove): Stage[] {
  const writes = relocations.flatMap((relocation) => {
    const { node, change } = relocation;
    const files = changedFiles(relocation);
    const action = { kind: "stage-network", node: node.name, change } as const;
    return files.length > 0 ? [step(action, ownerOf(node, "host"), "write its settings for the next boot", files)] : [];
  });
  if (!present || writes.length === 0) return [];
  const ledger = closingLedger(present.situation, []);
  const record = step({ kind: "record", ledger }, "RepairPlan", "note on every host where the nodes are");
  return [
    backupSteps(present.situation),
    ...(sameLedger(ledger, present.situation.recorded) ? [] : [[record]]),
    writes,
  ];
}
