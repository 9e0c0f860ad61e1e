import { endpointOf } from "../../analyze/addresses/endpoint.ts";
import { mapOf, openMoves } from "../../analyze/addresses/moves.ts";
import { apiPort, balancerFiles } from "../../analyze/files/balancers.ts";
import { kubeletServerOf } from "../../analyze/host/certificates.ts";
import { type StoppedBalancer, stoppedBalancers } from "../../analyze/host/stopped-balancers.ts";
import { addsRole, removesRole } from "../../analyze/nodes.ts";
import { siblingsIn } from "../../analyze/source-node.ts";
import { hostOf, parseAddress, splitHostPort } from "../../formats/address.ts";
import { withoutComments } from "../../formats/backends.ts";
import { balancesPort, readVirtualAddresses } from "../../formats/balancer.ts";
import { HOSTS_FILE, readHosts } from "../../formats/hosts-file.ts";
import { ROLES } from "../../formats/roles.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { hasAddress, type Host, type NodeWithHost } from "../../model/host.ts";
import { restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import { partsOn, restorableKubelets, toRestoreHost } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** The endpoint's address, as it is and as it was before a move. A name that only DNS knows has none. */
function endpointAddresses(cluster: ClusterState): string[] {
  const name = hostOf(cluster.endpoint ?? "");
  const entries = siblingsIn(cluster).flatMap(({ files }) => readHosts(files[HOSTS_FILE]?.content ?? ""));
  const known = parseAddress(name)
    ? [name]
    : entries.flatMap(({ address, names }) => (names.includes(name) ? address : []));
  const pairs = Object.entries(mapOf(openMoves(cluster.ledger))).filter((pair) =>
    pair.some((one) => known.includes(one)),
  );
  return [...known, ...pairs.flat()];
}

/** One that the owner has retired is left alone: something else then has its port, or its address. */
function servesEndpoint(
  cluster: ClusterState,
  { node, host }: NodeWithHost,
  { kind, settings }: StoppedBalancer,
): boolean {
  const addresses = endpointAddresses(cluster);
  const floating = (text: string): string[] =>
    readVirtualAddresses(text).filter((address) => addresses.includes(address));
  if (kind === "vip") {
    return floating(settings).some((address) => {
      const holder = Object.values(cluster.observed.hosts).find((one) => hasAddress(one, address));
      const dial = cluster.observed.chains?.[node.name]?.dials.find((one) => one.address === address);
      return holder ? holder.units.keepalived?.active : dial?.outcome === "silent";
    });
  }
  const { port = 0 } = splitHostPort(cluster.endpoint ?? "") ?? {};
  const isThere =
    addresses.length === 0
      ? node.roles.length === 0
      : addresses.includes(node.address) || balancerFiles(host).some(({ content }) => floating(content).length > 0);
  const binds = new RegExp(`(bind|listen)\\s[^\\n#]*\\b${port}\\b`).test(withoutComments(settings));
  return (
    isThere && binds && balancesPort(settings, apiPort(cluster)) && !host.listeners?.some((one) => one.port === port)
  );
}

export const balancerDown: Cause = {
  reason: "BalancerDown",
  manual: {
    sees: "the endpoint's balancer, or the keepalived that holds its address, is stopped on a listed host",
    does: "[enables and starts it](after-a-reboot.md)",
  },
  detect: (cluster) =>
    reachable(cluster).flatMap((target) => {
      const {
        node: { name: node },
        host,
      } = target;
      // The steps of a join, of a leave and of a live move start and stop these themselves.
      const isBusy = ROLES.some(
        (role) => addsRole(cluster, target.node, role) || removesRole(cluster, target.node, role),
      );
      const isStaying =
        target.node.roles.includes("control-plane") ||
        !cluster.recorded.moves.some(({ left }) => left.some(({ name }) => name === node));
      const isResumed = openMoves(cluster.recorded).length > 0;
      return (isBusy || !isStaying ? [] : stoppedBalancers(host))
        .filter(
          (one) =>
            servesEndpoint(cluster, target, one) &&
            !(one.kind === "vip" && isResumed && host.units[one.service.unit]?.enabled),
        )
        .map(({ kind, service }): Detection => {
          const { name, unit } = service;
          const enabling = host.units[unit]?.enabled
            ? []
            : [step(cluster, restoreHost, { node, purpose: `enable ${unit}`, enable: [unit] })];
          return {
            node,
            message: `${node}: ${name}, which ${kind === "vip" ? "holds" : "serves"} the endpoint ${cluster.endpoint}, is stopped${enabling.length > 0 ? ", and not enabled" : ""}.`,
            evidence: [{ node, source: unit, saw: "the unit is inactive" }],
            breaks: restorableKubelets(cluster).flatMap((one) =>
              dialsEndpoint(cluster, one.host) ? partsOn(one.node.name, ["kubelet"]) : [],
            ),
            wants: [toRestoreHost(...enabling), { want: "restart", node, service: name, as: service }],
          };
        });
    }),
};

function dialsEndpoint({ endpoint }: ClusterState, host: Host): boolean {
  return endpointOf(kubeletServerOf(host)) === endpoint;
}
