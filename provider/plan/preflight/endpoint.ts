import { hasLocalBalancers, isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { placesOf } from "../../analyze/files/managed-files.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { gains, loses } from "../../analyze/nodes.ts";
import { hostOf, isHostAddress } from "../../formats/address.ts";
import { readBackends } from "../../formats/balancer.ts";
import { nodeObject, reachable, type Situation } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";
import { namesOf, withRole } from "../../spec/spec.ts";

export function endpointRefusals(situation: Situation): Problem[] {
  const { spec, endpoint = "", recorded } = situation;
  if (!endpoint) return [];
  const address = hostOf(endpoint);
  const owner = spec.nodes.find((node) => !node.absent && node.address === address);
  const former = spec.nodes.find(
    (node) =>
      loses(situation, node, "control-plane") &&
      [
        node.address,
        recorded.nodes[node.name]?.address,
        ...(nodeObject(situation, node.name)?.addresses ?? []),
      ].includes(address),
  );
  if (former && !owner?.roles.includes("control-plane")) {
    return [
      {
        node: former.name,
        found: `it is to leave, but clients dial it at ${endpoint}.`,
        remedy: "Set kubemend:endpoint to a balancer, or to a master that stays.",
      },
    ];
  }
  const added = withRole(spec, "control-plane").filter(
    (node) => gains(situation, node, "control-plane") && !situation.membership.seats.some((seat) => seat.node === node),
  );
  const isLone =
    situation.membership.seats.length === 1 && owner?.roles.includes("control-plane") && !situation.course.refound;
  if (added.length === 0 || spec.endpoint || !isLone || hasLocalBalancers(situation.facts, situation.distro)) return [];
  return [
    {
      node: namesOf(added),
      found: `more masters need an endpoint, and clients dial ${owner?.name} itself.`,
      remedy: "Set kubemend:endpoint to a balancer or VIP in front of the masters.",
    },
  ];
}

export function unplacedBalancers(situation: Situation): Problem[] {
  const { facts, endpoint = "", distro, ledger, believed } = situation;
  const address = hostOf(endpoint);
  const isHeld = Object.values(facts.hosts).some(({ interfaces }) => interfaces.some((own) => own.address === address));
  if (facts.api || !isHostAddress(address) || isHeld || isConfiguredIn(facts, address, "vip")) return [];
  return reachable(situation)
    .filter(
      ({ node, host }) =>
        node.roles.length === 0 &&
        !believed[node.name]?.length &&
        placesOf(host, distro, ledger.cluster).some(
          ({ path, readers }) =>
            readers.length > 0 && hostServiceOf(path)?.kind && readBackends(host.files[path]?.content ?? "").length > 0,
        ),
    )
    .map(({ node }) => ({
      node: node.name,
      found: `it runs a balancer, but clients dial ${endpoint}, which no listed host has.`,
      remedy: `If that was its address, set previousAddress: ${address}`,
    }));
}
