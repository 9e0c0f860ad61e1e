// A CA that has expired is signed again for the same key, so that all that it has issued stays valid.
import { present } from "../../collections.ts";
import { authorityId, parseCertificate, trustedBlocksIn } from "../../formats/certificate.ts";
import type { Change } from "../../formats/change.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import type { Authority } from "../../model/probe.ts";
import { clusterTime } from "../clocks.ts";
import { findSigner, keysOn, newestAuthority } from "../host/certificates.ts";
import { siblingsIn } from "../source-node.ts";
import type { FileContext } from "./context.ts";
import { isNeeded } from "./credentials.ts";
import { managedFilesOn } from "./managed-files.ts";

export const EXPIRY_WARNING_DAYS = 30;
const TEN_YEARS = 3650 * 86_400_000;

export function daysLeft({ notAfter }: { notAfter: number }, now: number): number {
  return Math.floor((notAfter - now) / 86_400_000);
}

/** Whether a certificate has expired, or soon will and the stack asks for renewals. */
export function isDue({ spec, observed }: ClusterState, one: { notAfter: number }): boolean {
  return daysLeft(one, clusterTime(observed)) < (spec.renewCertificates ? EXPIRY_WARNING_DAYS : 0);
}

export function canSign(cluster: ClusterState, authority: string): boolean {
  const hosts = siblingsIn(cluster);
  return Boolean(cluster.observed.keyHolders[authority]?.length || findSigner(authority, hosts, hosts.flatMap(keysOn)));
}

/** A CA of the cluster's of which some copy is due. */
export interface DueAuthority {
  readonly id: string;
  readonly path: string;
  readonly endsAt: number;
  /** When it is to end. Missing if it cannot be extended. */
  readonly notAfter?: number;
  readonly copies: readonly { readonly node: string; readonly path: string }[];
}

/** When the copies of CAs in a file end, by id. */
export function authoritiesIn(content: string): { id: string; notAfter: number }[] {
  return present(trustedBlocksIn(content).map(parseCertificate))
    .filter(({ ca }) => ca)
    .map((certificate) => ({ id: authorityId(certificate), notAfter: Date.parse(certificate.validTo) }));
}

function findDue(cluster: ClusterState): DueAuthority[] {
  if (cluster.distro.setsUpHosts) return [];
  const cores = siblingsIn(cluster);
  const signers = cores.flatMap((host) => [
    ...host.certificates.flatMap((leaf) => (leaf.authority && isNeeded(host, leaf.path) ? leaf.authority : [])),
    // All that such a CA has issued may be lost.
    ...host.authorities.flatMap(({ id, path }) => (isNeeded(host, path) && canSign(cluster, id) ? id : [])),
  ]);
  const copies = reachable(cluster).flatMap(({ node, host }) =>
    Object.entries(host.files)
      .filter(
        ([path, { content }]) =>
          content.includes("certificate-authority-data") || host.authorities.some((ca) => ca.path === path),
      )
      .flatMap(([path, { content }]) => authoritiesIn(content).map((copy) => ({ ...copy, path, node: node.name })))
      .filter((copy) => signers.includes(copy.id) && isDue(cluster, copy))
      .filter(({ path }) =>
        managedFilesOn(host, cluster.distro, cluster.ledger.cluster).some((one) => one.path === path),
      ),
  );
  return [...Map.groupBy(copies, ({ id }) => id)].flatMap(([id, due]) => {
    const newest = newestAuthority(id, cores);
    const path = cores.flatMap(({ authorities }) => authorities).find((ca) => ca.id === id)?.path;
    if (!newest || !path) return [];
    const last = Date.parse(newest.validTo);
    // Counted from its own end, so that every plan and every resumed run agree.
    const periods = Math.floor((clusterTime(cluster.observed) - last) / TEN_YEARS + 0.5) + 1;
    const isRoot = newest.verify(newest.publicKey);
    const notAfter = !isDue(cluster, { notAfter: last })
      ? last
      : isRoot && canSign(cluster, id)
        ? last + periods * TEN_YEARS
        : undefined;
    return { id, path, endsAt: Math.min(...due.map((copy) => copy.notAfter)), notAfter, copies: due };
  });
}

// It is asked for once for each file of each host.
const found = new WeakMap<ClusterState, DueAuthority[]>();

export function dueAuthorities(cluster: ClusterState): DueAuthority[] {
  const due = found.get(cluster) ?? findDue(cluster);
  found.set(cluster, due);
  return due;
}

export function extendedUntil(cluster: ClusterState, authority: string): number | undefined {
  return dueAuthorities(cluster).find(({ id }) => id === authority)?.notAfter;
}

/** Whether a CA is valid, or will be by the time that it signs. */
export function outlastsRun(cluster: ClusterState, { id, notAfter }: Authority): boolean {
  return notAfter > clusterTime(cluster.observed) || extendedUntil(cluster, id) !== undefined;
}

export function authorityChanges({ cluster, host, path }: FileContext): Change[] {
  return dueAuthorities(cluster).flatMap(({ id, notAfter, copies }) =>
    notAfter && copies.some((copy) => copy.node === host.name && copy.path === path)
      ? { kind: "extend-authority", authority: id, notAfter }
      : [],
  );
}
