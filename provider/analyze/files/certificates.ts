import type { Situation } from "../../model/cluster-state.ts";
import type { Site } from "../../model/host.ts";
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
