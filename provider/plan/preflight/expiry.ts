import { clusterOffset } from "../../analyze/clocks.ts";
import { CLOCK_TOLERANCE, isOursToSign } from "../../analyze/files/certificates.ts";
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { nearTheirEnd } from "../../analyze/files/expiry.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Problem } from "../../problem.ts";

export function expiryWarnings(cluster: ClusterState): Problem[] {
  return reachable(cluster).flatMap((target) => {
    const { node, host } = target;
    return nearTheirEnd(cluster, host, host.certificates)
      .filter((one) => one.days < 0 && one.authority && !isOursToSign(cluster, target, one))
      .map((one) => ({
        node: node.name,
        found: `the certificate of ${JSON.stringify(one.commonName)} in ${one.path} has expired, and stays so.`,
        remedy: isClustersOwn(host, one, node.login.user)
          ? "Its CA has expired too, or that CA's key is on no listed host."
          : "kubemend renews only the cluster's own. If its holder is to have access, issue another.",
      }));
  });
}

export function clockWarnings({ observed }: ClusterState): Problem[] {
  const offset = clusterOffset(Object.values(observed.hosts));
  if (Math.abs(offset) <= CLOCK_TOLERANCE) return [];
  const minutes = Math.round(Math.abs(offset) / 60_000);
  return [
    {
      found: `This machine's clock is ${minutes} minutes ${offset < 0 ? "ahead of" : "behind"} the masters'.`,
      remedy: "Set the one that is wrong. A certificate that is signed meanwhile is valid by both.",
    },
  ];
}
