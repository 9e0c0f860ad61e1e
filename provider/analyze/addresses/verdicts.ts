// Every host and every volume follows a move, so one stale line must not make one.
import { unique } from "../../collections.ts";
import { sameNetwork } from "../../formats/address.ts";
import type { Ledger } from "../../formats/ledger.ts";
import type { Host } from "../../model/host.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { type Clue, isPublicFor, type Network, type Source } from "./evidence.ts";
import { mapOf } from "./moves.ts";

/** What an address means that some place gives for a node, and that is not its declared one. */
export interface AddressVerdict {
  readonly address: string;
  /**
   * - `moved`: the host had it, and everything follows.
   * - `public`: it is in front of the host, and stays.
   * - `own-files`: only the worker says that it had it, so only its files follow.
   * - `own-settings`: the settings that name it are wrong, and only they change.
   * - `unproven`: it is reported, and stays.
   */
  readonly kind: "moved" | "public" | "own-files" | "own-settings" | "unproven";
  readonly clues: readonly Clue[];
  /** The records that give another address. */
  readonly against: readonly Clue[];
}

interface Subject {
  readonly node: NodeSpec;
  readonly host?: Host;
  readonly ledger: Ledger;
  /** Those that masters are or were on. */
  readonly networks: readonly Network[];
  /** The masters and etcd hosts that have their files. */
  readonly cores: readonly string[];
}

const RECORDS: readonly Source[] = ["recorded", "bound", "advertised", "node-ip", "member", "node"];

function has(clues: readonly Clue[], ...sources: readonly Source[]): boolean {
  return clues.some(({ source }) => sources.includes(source));
}

function kindsAmong(clues: readonly Clue[]): number {
  return unique(clues.map(({ source }) => source)).length;
}

function isBehindNat({ node, host, networks }: Subject, address: string, all: readonly Clue[]): boolean {
  const clues = all.filter((clue) => clue.address === address);
  // Left to itself, a kubelet reports only what an interface has.
  const wasHeld = has(clues, "recorded", "bound") || (has(clues, "node") && !has(clues, "node-ip"));
  if (wasHeld || !isPublicFor(address, node)) return false;
  if (networks.some(({ base, prefix }) => sameNetwork(address, base, prefix))) return false;
  // A host that has it on an interface, and uses no other, is to move off that interface.
  const usesAnother = all.some((clue) => clue.address !== address && RECORDS.includes(clue.source));
  return usesAnother || !host?.interfaces.some((own) => own.address === address);
}

/** A kubelet that finds itself at a new address reports it, and the masters' hosts files are then all that remembers. */
function hostsFilesAgree({ node, cores }: Subject, address: string, all: readonly Clue[]): boolean {
  const lines = all.filter(({ source }) => source === "hosts");
  const isReported = all.some((clue) => clue.source === "node" && clue.address === node.address);
  const counted = lines.filter(({ on }) => isReported || on !== node.name);
  const asked = cores.filter((name) => name !== node.name && (isReported || counted.some(({ on }) => on === name)));
  return (
    !counted.some((line) => line.address === node.address) &&
    asked.every((name) => lines.some((line) => line.on === name && line.address === address))
  );
}

function isProven(
  subject: Subject,
  { address, clues, against }: Omit<AddressVerdict, "kind">,
  all: readonly Clue[],
): boolean {
  const firm = clues.filter(({ hearsay }) => !hearsay);
  if (firm.length === 0) return false;
  if (has(firm, "recorded", "bound", "member", "node")) return true;
  // Places of two kinds agree, as after an attempt by hand. Against the ledger, one must be a record too.
  if (kindsAmong(clues) > 1 && (has(clues, ...RECORDS) || !has(against, "recorded"))) return true;
  if (against.some((clue) => clue.source !== "node" || clue.address !== subject.node.address)) return false;
  if (has(firm, "hosts")) return hostsFilesAgree(subject, address, all);
  return has(firm, "certificate") || against.length === 0;
}

function kindOf(subject: Subject, verdict: Omit<AddressVerdict, "kind">, all: readonly Clue[]): AddressVerdict["kind"] {
  const { node, host, ledger } = subject;
  const { address, clues, against } = verdict;
  if (isProven(subject, verdict, all)) return "moved";
  const isHeld = host?.interfaces.some((own) => own.address === address) ?? false;
  const isUndisputed = against.length === 0 && !all.some((clue) => clue.address === node.address && !clue.hearsay);
  const isOwnWord = clues.every(({ hearsay }) => hearsay) && (isUndisputed || kindsAmong(clues) > 1);
  if (isOwnWord && !isHeld) return "own-files";
  // An installer or a backup may have brought back a file from before a move.
  const isFormer = ledger.moves.some((_, index) => mapOf(ledger.moves.slice(index))[address] === node.address);
  const isWrong =
    has(clues, "bound", "node-ip") || (isFormer && has(clues, "advertised", "probe", "certificate", "kubeconfig"));
  return isWrong ? "own-settings" : "unproven";
}

/** Weighs all that is known about where a node is, against each other. */
export function verdictsOn(subject: Subject, all: readonly Clue[]): AddressVerdict[] {
  const others = unique(all.map(({ address }) => address)).filter((address) => address !== subject.node.address);
  const outer = others.filter((address) => isBehindNat(subject, address, all));
  const inner = all.filter(({ address }) => !outer.includes(address));
  return others.map((address) => {
    const verdict = {
      address,
      clues: all.filter((clue) => clue.address === address),
      against: inner.filter((clue) => clue.address !== address && RECORDS.includes(clue.source)),
    };
    return { ...verdict, kind: outer.includes(address) ? "public" : kindOf(subject, verdict, inner) };
  });
}
