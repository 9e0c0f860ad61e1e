import type { Situation } from "../../model/cluster-state.ts";
import { componentsOf, type Site } from "../../model/host.ts";
import type { CertificateFacts } from "../../model/probe.ts";
import { clusterTime } from "../clocks.ts";
import { isClustersOwn, isNeeded } from "./credentials.ts";

export const CLOCK_TOLERANCE = 5 * 60_000;

/** One that the cluster can do without is left as it is when its CA cannot sign, so that it stops no repair. */
export function isOursToSign({ facts }: Situation, { node, host }: Site, certificate: CertificateFacts): boolean {
  if (!isClustersOwn(host, certificate, node.login.user)) return false;
  const authority = host.authorities.find(({ fingerprint }) => fingerprint === certificate.authority);
  const canSign =
    authority && facts.keyHolders[authority.fingerprint]?.length && authority.notAfter > clusterTime(facts);
  return Boolean(canSign) || isNeeded(host, certificate.path);
}

/** If its CA has not begun either, it is the hosts' clocks that are wrong, and no signature helps. */
export function startsLater({ facts }: Situation, { host }: Site, { notBefore, authority }: CertificateFacts): boolean {
  const now = clusterTime(facts);
  const hasBegun = host.authorities.some((ca) => ca.fingerprint === authority && (ca.notBefore ?? 0) <= now);
  return hasBegun && (notBefore ?? 0) > now + CLOCK_TOLERANCE;
}

/** Of the certificates that a host's components use, those that the cluster needs or may sign, and that pass a test. */
export function certificatesInUse(
  situation: Situation,
  site: Site,
  test: (one: CertificateFacts) => boolean,
): CertificateFacts[] {
  const { host } = site;
  const suspects = host.certificates.filter((one) => one.authority && test(one));
  const inUse = suspects.length > 0 ? componentsOf(host).flatMap(({ files }) => files) : [];
  return suspects.filter(
    (one) => inUse.includes(one.path) && (isNeeded(host, one.path) || isOursToSign(situation, site, one)),
  );
}
