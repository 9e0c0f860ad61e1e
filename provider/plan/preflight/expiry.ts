import { clusterOffset, clusterTime } from "../../analyze/clocks.ts";
import { daysLeft, EXPIRY_WARNING_DAYS, extendedUntil } from "../../analyze/files/authorities.ts";
import { CLOCK_TOLERANCE, isOursToSign } from "../../analyze/files/certificates.ts";
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { listOf, type Problem } from "../../problem.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";

export function expiryWarnings(cluster: ClusterState): Problem[] {
  const { observed, spec, distro, ledger } = cluster;
  const now = clusterTime(observed);
  return reachable(cluster).flatMap((target) => {
    const { node, host } = target;
    const paths = managedFilesOn(host, distro, ledger.cluster).map(({ path }) => path);
    const soon = <T extends { path: string; notAfter: number }>(items: readonly T[]): (T & { days: number })[] =>
      items
        .map((item) => ({ ...item, days: daysLeft(item, now) }))
        .filter(({ path, days }) => paths.includes(path) && days < EXPIRY_WARNING_DAYS);
    const due = soon(host.certificates);
    const leaves = due.filter((one) => !spec.renewCertificates && one.days >= 0 && isOursToSign(cluster, target, one));
    const days = Math.min(...leaves.map((leaf) => leaf.days));
    const left = due.filter((one) => one.days < 0 && one.authority && !isOursToSign(cluster, target, one));
    return [
      ...(leaves.length > 0
        ? [
            {
              node: node.name,
              found: `${listOf(leaves.map(({ path }) => path))} will expire in ${days} days.`,
              remedy: "Set `kubemend:renewCertificates: true` to renew.",
            },
          ]
        : []),
      ...left.map((one) => ({
        node: node.name,
        found: `the certificate of ${JSON.stringify(one.commonName)} in ${one.path} has expired, and stays so.`,
        remedy: isClustersOwn(host, one, node.login.user)
          ? "Its CA has expired too, or that CA's key is on no listed host."
          : "kubemend renews only the cluster's own. If its holder is to have access, issue another.",
      })),
      ...soon(isControlPlaneOrEtcd(node) ? host.authorities : [])
        .filter((ca) => ca.days >= 0 && !extendedUntil(cluster, ca.id))
        .map((ca) => ({
          node: node.name,
          found: `the CA ${ca.path} will expire in ${ca.days} days.`,
          remedy:
            spec.renewCertificates || distro.setsUpHosts
              ? "kubemend cannot extend this one. Do so yourself, for the same key."
              : "Set `kubemend:renewCertificates: true` to extend it.",
        })),
    ];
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
