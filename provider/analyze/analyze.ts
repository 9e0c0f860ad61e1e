import { emptyLedger, type Ledger, type Move, type RoleHolder } from "../formats/ledger.ts";
import type { ClusterBasis, ClusterState } from "../model/cluster-state.ts";
import type { Observed } from "../model/observed.ts";
import type { Spec } from "../spec/spec.ts";
import { deriveAddresses } from "./addresses/address-map.ts";
import { heirToEndpoint, planEndpoint } from "./addresses/endpoint.ts";
import { openMoves } from "./addresses/moves.ts";
import { hostsOfNodes } from "./distro.ts";
import { planMembership } from "./etcd/membership-plan.ts";
import { assessMembership } from "./etcd/membership.ts";
import { withoutApiOf } from "./etcd/second-cluster.ts";
import { checkIdentities } from "./identity.ts";
import { newestLedger } from "./ledger.ts";
import { holders, removesRole, takesUpRole } from "./nodes.ts";
import { withoutWorkers } from "./workers.ts";

/** The ledger with a new move, unless the unfinished ones cover everything. */
function withMove(basis: ClusterBasis, change: Pick<Move, "map" | "endpoint">): Ledger {
  const { recorded, spec, observed } = basis;
  const open = openMoves(recorded);
  const isNew =
    (known: readonly RoleHolder[]) =>
    (one: RoleHolder): boolean =>
      !known.some(({ name, role }) => name === one.name && role === one.role);
  const joined = holders(basis, takesUpRole).filter(isNew(open.flatMap((move) => move.joined)));
  const left = holders(basis, removesRole).filter(isNew(open.flatMap((move) => move.left)));
  if (Object.keys(change.map).length + joined.length + left.length === 0 && !change.endpoint) return recorded;
  const waiting = spec.nodes.filter(({ absent, name }) => !absent || name in observed.hosts).map(({ name }) => name);
  // Numbered by the clock, so that marks left on files and objects cannot outrank a new move even if the ledger was lost.
  const id = Math.max((recorded.moves.at(-1)?.id ?? 0) + 1, Math.floor(observed.now / 1000));
  return { ...recorded, moves: [...recorded.moves, { id, ...change, joined, left, waiting, finished: false }] };
}

export function analyze(spec: Spec, unchecked: Observed): ClusterState {
  const { observed: trusted, refusals } = checkIdentities(spec, unchecked);
  const known = hostsOfNodes(spec, trusted);
  const recorded =
    newestLedger(spec, trusted.hosts) ??
    trusted.snapshot?.hosts.find((host) => host.ledger)?.ledger ??
    emptyLedger(known.find((host) => host.cluster)?.cluster ?? "");
  const membership = assessMembership(spec, trusted, recorded);
  const observed = withoutApiOf(membership.splitBrain, trusted);
  const membershipPlan = planMembership(spec, observed, recorded, membership);
  const addresses = deriveAddresses(spec, observed, recorded, membership.members);
  const { distro } = observed;
  const reliable = { ...observed, hosts: withoutWorkers(spec, observed.hosts, recorded) };
  const wanted = {
    ...spec,
    endpoint: spec.endpoint ?? heirToEndpoint(spec, reliable, recorded, distro, membership.members),
  };
  const { endpoint, map, change, refusals: endpointRefusals } = planEndpoint(wanted, reliable, recorded, addresses);
  const basis = { spec, observed, recorded, membership, membershipPlan };
  // Until it is clear who is who, what follows from it would only mislead.
  const decided = membership.refusals.length > 0 ? membership.refusals : membershipPlan.refusals;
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
