import { atLeast } from "../../formats/version.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { ComponentName } from "../../model/component.ts";
import { componentsOf, type Host, type NodeWithHost } from "../../model/host.ts";
import type { Certificate } from "../../model/probe.ts";
import { clusterTime } from "../clocks.ts";
import { outlastsRun } from "./authorities.ts";
import { isClustersOwn, isNeeded } from "./credentials.ts";

export const CLOCK_TOLERANCE = 5 * 60_000;

/** One that the cluster can do without is left as it is when its CA cannot sign, so that it stops no repair. */
export function isOursToSign(cluster: ClusterState, { node, host }: NodeWithHost, certificate: Certificate): boolean {
  if (!isClustersOwn(host, certificate, node.login.user)) return false;
  const authority = host.authorities.find(({ id }) => id === certificate.authority);
  const maySign = authority && cluster.observed.keyHolders[authority.id]?.length && outlastsRun(cluster, authority);
  return Boolean(maySign) || isNeeded(host, certificate.path);
}

/** If its CA has not begun either, it is the hosts' clocks that are wrong, and no signature helps. */
export function startsLater(
  { observed }: ClusterState,
  { host }: NodeWithHost,
  { notBefore, authority }: Certificate,
): boolean {
  const now = clusterTime(observed);
  const hasBegun = host.authorities.some((ca) => ca.id === authority && (ca.notBefore ?? 0) <= now);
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

/** etcd reads its certificates at every handshake, and the API server has done likewise since 1.20. */
export function reloadsCertificates({ kubeletVersion = "" }: Host, name: ComponentName): boolean {
  return name === "etcd" || (name === "kube-apiserver" && atLeast(kubeletVersion, 1, 20));
}
