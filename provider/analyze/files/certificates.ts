import type { ClusterState } from "../../model/cluster-state.ts";
import { componentsOf, type NodeWithHost } from "../../model/host.ts";
import type { Certificate } from "../../model/probe.ts";
import { clusterTime } from "../clocks.ts";
import { isClustersOwn, isNeeded } from "./credentials.ts";

export const CLOCK_TOLERANCE = 5 * 60_000;

/** One that the cluster can do without is left as it is when its CA cannot sign, so that it stops no repair. */
export function isOursToSign(
  { observed }: ClusterState,
  { node, host }: NodeWithHost,
  certificate: Certificate,
): boolean {
  if (!isClustersOwn(host, certificate, node.login.user)) return false;
  const authority = host.authorities.find(({ fingerprint }) => fingerprint === certificate.authority);
  const canSign =
    authority && observed.keyHolders[authority.fingerprint]?.length && authority.notAfter > clusterTime(observed);
  return Boolean(canSign) || isNeeded(host, certificate.path);
}

/** If its CA has not begun either, it is the hosts' clocks that are wrong, and no signature helps. */
export function startsLater(
  { observed }: ClusterState,
  { host }: NodeWithHost,
  { notBefore, authority }: Certificate,
): boolean {
  const now = clusterTime(observed);
  const hasBegun = host.authorities.some((ca) => ca.fingerprint === authority && (ca.notBefore ?? 0) <= now);
  return hasBegun && (notBefore ?? 0) > now + CLOCK_TOLERANCE;
}

/** Of the certificates that a host's components use, those that the cluster needs or may sign, and that pass a test. */
export function certificatesInUse(
  cluster: ClusterState,
  target: NodeWithHost,
  test: (one: Certificate) => boolean,
): Certificate[] {
  const { host } = target;
  const suspects = host.certificates.filter((one) => one.authority && test(one));
  const inUse = suspects.length > 0 ? componentsOf(host).flatMap(({ files }) => files) : [];
  return suspects.filter(
    (one) => inUse.includes(one.path) && (isNeeded(host, one.path) || isOursToSign(cluster, target, one)),
  );
}
