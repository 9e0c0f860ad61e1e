import * as fc from "fast-check";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { Cluster } from "./cluster.ts";
import { stepsOf } from "./plans.ts";

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([value, weight]) => ({ arbitrary: fc.constant(value), weight })));

const member = fc.record({
  fate: weighted({ intact: 9, wiped: 2, off: 2 }),
  // Those that `rotate` take each other's addresses; one that `addsRole` an address keeps the old one too.
  address: weighted({ stays: 8, changes: 2, rotates: 3, addsRole: 1 }),
  state: weighted({ present: 5, absent: 1 }),
  lag: fc.nat(3),
});

export const incidents = fc.record({
  members: fc.array(member, { minLength: 1, maxLength: 7, size: "max" }),
  added: fc.nat(2),
  // A newcomer may be given the address of a machine that is gone for good.
  reusesAddress: fc.boolean(),
  adopted: fc.boolean(),
});

const healthyLedgers = new Map();

export function clusterAfter({ members, added, reusesAddress, adopted }) {
  const cluster = new Cluster({ masters: members.length, workers: 0 });
  if (adopted) {
    if (!healthyLedgers.has(members.length)) healthyLedgers.set(members.length, stepsOf(cluster.plan(), saveLedger)[0]);
    cluster.perform(healthyLedgers.get(members.length));
  }
  const masters = members.map((one, index) => ({ ...one, name: `master${index + 1}`, n: index + 1 }));
  const isGone = ({ fate, state }) => fate === "off" && state === "absent";
  const rotating = masters.filter((one) => one.address === "rotates" && !isGone(one));
  rotating.forEach(({ name }, index) => cluster.move({ [name]: `10.0.1.${rotating.at(index - 1).n}` }));
  for (const { name, n, fate, address, state, lag } of masters) {
    cluster.declare(name, { state }).machines[name].data.index -= lag;
    if (["changes", "gains"].includes(address))
      cluster.move({ [name]: `10.0.2.${n}` }, { keepOld: address === "gains" });
    if (fate === "wiped") cluster.wipe(name);
    if (fate === "off") cluster.powerOff(name);
  }
  const vacated = reusesAddress ? masters.filter(isGone) : [];
  for (let n = 0; n < added; n++) cluster.add(`new${n}`, `10.0.1.${vacated[n]?.n ?? 50 + n}`);
  return cluster;
}
