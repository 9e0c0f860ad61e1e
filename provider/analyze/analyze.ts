import { emptyLedger, type Ledger, type Move, type RoleHolder } from "../formats/ledger.ts";
import type { Basis, Situation } from "../model/cluster-state.ts";
import type { Facts } from "../model/observed.ts";
import type { Spec } from "../spec/spec.ts";
import { deriveAddresses } from "./addresses/address-map.ts";
import { heirToEndpoint, planEndpoint } from "./addresses/endpoint.ts";
import { openMoves } from "./addresses/moves.ts";
import { hostsOfNodes } from "./distro.ts";
import { chooseCourse } from "./etcd/membership-plan.ts";
import { assessMembership } from "./etcd/membership.ts";
import { checkIdentities } from "./identity.ts";
import { newestLedger } from "./ledger.ts";
import { holders, loses, takesUp } from "./nodes.ts";
import { withoutWorkers } from "./workers.ts";

/** The ledger with a new move, unless the unfinished ones cover everything. */
function withMove(basis: Basis, change: Pick<Move, "map" | "endpoint">): Ledger {
  const { recorded, spec, facts } = basis;
  const open = openMoves(recorded);
  const isNew =
    (known: readonly RoleHolder[]) =>
    (one: RoleHolder): boolean =>
      !known.some(({ name, role }) => name === one.name && role === one.role);
  const joined = holders(basis, takesUp).filter(isNew(open.flatMap((move) => move.joined)));
  const left = holders(basis, loses).filter(isNew(open.flatMap((move) => move.left)));
  if (Object.keys(change.map).length + joined.length + left.length === 0 && !change.endpoint) return recorded;
  const waiting = spec.nodes.filter(({ absent, name }) => !absent || name in facts.hosts).map(({ name }) => name);
  // Numbered by the clock, so that marks left on files and objects cannot outrank a new move even if the ledger was lost.
  const id = Math.max((recorded.moves.at(-1)?.id ?? 0) + 1, Math.floor(facts.now / 1000));
  return { ...recorded, moves: [...recorded.moves, { id, ...change, joined, left, waiting, finished: false }] };
}

export function understand(spec: Spec, surveyed: Facts): Situation {
  const { facts, refusals } = checkIdentities(spec, surveyed);
  const known = hostsOfNodes(spec, facts);
  const recorded =
    newestLedger(spec, facts.hosts) ??
    facts.snapshot?.hosts.find((host) => host.ledger)?.ledger ??
    emptyLedger(known.find((host) => host.cluster)?.cluster ?? "");
  const membership = assessMembership(spec, facts, recorded);
  const course = chooseCourse(spec, facts, recorded, membership);
  const addresses = deriveAddresses(spec, facts, recorded, membership.seats);
  const { distro } = facts;
  const reliable = { ...facts, hosts: withoutWorkers(spec, facts.hosts, recorded) };
  const wanted = { ...spec, endpoint: spec.endpoint ?? heirToEndpoint(spec, reliable, recorded, distro) };
  const { endpoint, map, change, refusals: endpointRefusals } = planEndpoint(wanted, reliable, recorded, addresses);
  const basis = { spec, facts, recorded, membership, course };
  // Until it is clear who is who, what follows from it would only mislead.
  const decided = membership.refusals.length > 0 ? membership.refusals : course.refusals;
  return {
    ...basis,
    endpoint,
    distro,
    ledger: withMove(basis, { map, ...(change && { endpoint: change }) }),
    believed: addresses.believed,
    addresses,
    warnings: addresses.warnings,
    refusals: [...refusals, ...decided, ...addresses.refusals, ...endpointRefusals],
  };
}
