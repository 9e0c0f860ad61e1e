import { createHash } from "node:crypto";
import { kindNamed } from "../lab/kinds/index.ts";
import type { Kind } from "../lab/kinds/kind.ts";
import { type Fault, FAULTS } from "./faults.ts";
import { SET_UPS, type SetUp } from "./set-ups.ts";

const KINDS = ["ha", "ha", "lone", "old", "etcd-3.5", "etcd-3.7", "kubekey", "kubespray", "kubeasz-ha"];
const LINKS = ["fast", "fast", "fast", "slow", "dropping"] as const;

export interface Planted {
  fault: Fault;
  /** None for a fault of the whole cluster. */
  host?: string;
}

export interface Incident {
  seed: number;
  kind: Kind;
  setUp: SetUp;
  planted: Planted[];
  link: (typeof LINKS)[number];
  /** Pulumi is killed once this share of the steps has begun, and so many milliseconds later. */
  kill?: { share: number; delay: number };
}

function placesOf(fault: Fault, kind: Kind): Planted[] {
  if (fault.fits && !fault.fits(kind)) return [];
  return fault.on
    ? kind.hosts.filter((plan) => fault.on!(plan, kind)).map(({ name }) => ({ fault, host: name }))
    : [{ fault }];
}

function contradict(one: Planted, other: Planted) {
  if (one.fault.family && one.fault.family === other.fault.family) return true;
  if (one.host !== other.host) return false;
  const [first, second] = [one.fault, other.fault];
  return first === second || first.isWhole || second.isWhole || first.takes?.some((it) => second.takes?.includes(it));
}

function leavesACopy(planted: Planted[], kind: Kind) {
  const keeps = (name: string, what: "data" | "keys") =>
    !planted.some(({ fault, host }) => host === name && fault.takes?.includes(what));
  return (["data", "keys"] as const).every((what) =>
    kind.hosts.some(({ name, master }) => master && keeps(name, what)),
  );
}

/** The same seed always draws the same incident, as long as the lists are the same. */
export function draw(seed: number): Incident {
  const chance = (label: string) => createHash("sha256").update(`${seed} ${label}`).digest().readUInt32BE() / 2 ** 32;
  const pick = <T>(label: string, among: readonly T[]) => among[Math.floor(chance(label) * among.length)];

  const kind = kindNamed(pick("kind", KINDS));
  const setUp = pick(
    "set-up",
    SET_UPS.filter(({ fits }) => fits?.(kind) ?? true),
  );
  const planted: Planted[] = [];
  for (let left = pick("count", [1, 2, 3]); left > 0; left--) {
    const isPossible = (one: Planted) =>
      !planted.some((other) => contradict(one, other)) && leavesACopy([...planted, one], kind);
    const choices = FAULTS.map((fault) => placesOf(fault, kind).filter(isPossible)).filter(({ length }) => length > 0);
    planted.push(pick(`host ${left}`, pick(`fault ${left}`, choices)));
  }
  planted.sort((one, other) => FAULTS.indexOf(one.fault) - FAULTS.indexOf(other.fault));
  const kill = chance("kill") < 0.25 ? { share: chance("step"), delay: Math.floor(chance("delay") * 1500) } : undefined;
  return { seed, kind, setUp, planted, link: pick("link", LINKS), kill };
}

export function describeIncident({ seed, kind, setUp, planted, link, kill }: Incident) {
  const faults = planted.map(({ fault, host }) => (host ? `${host}: ${fault.name}` : fault.name)).join(", ");
  return `seed ${seed}: ${kind.name}, ${setUp.name}; ${faults}; ${link} link${kill ? ", killed" : ""}`;
}
