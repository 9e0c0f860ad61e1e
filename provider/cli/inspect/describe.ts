import { momentOf } from "../../analyze/backups/request.ts";
import { newestAuthority } from "../../analyze/host/certificates.ts";
import { present } from "../../collections.ts";
import { certificateBlocksIn, commonNameOf, parseCertificate } from "../../formats/certificate.ts";
import { objectKeysAmong, prefixAmong, type StoredKey } from "../../formats/objects/etcd-keys.ts";
import { BYTES } from "../../formats/text.ts";
import { mebibytes } from "../../limits.ts";
import type { IndexedSnapshot } from "../../observe/snapshot.ts";
import { someOf } from "../../problem.ts";
import { table } from "../table.ts";

/** The ConfigMaps in which a cluster publishes its CA. The first is there from 1.20. */
export function authorityKeys({ keys }: IndexedSnapshot): string[] {
  const prefix = prefixAmong(keys.keys());
  return ["kube-root-ca.crt", "extension-apiserver-authentication"]
    .map((name) => `${prefix}/configmaps/kube-system/${name}`)
    .filter((key) => keys.has(key))
    .slice(0, 1);
}

function describeAuthority({ hosts }: IndexedSnapshot, published: readonly Buffer[]): string {
  const [described] = present(hosts.map((host) => newestAuthority(host.cluster ?? "", [host])));
  const authority =
    described ?? parseCertificate(published.flatMap((value) => certificateBlocksIn(value.toString(BYTES)))[0]);
  return authority
    ? `CA ${commonNameOf(authority)}, SHA-256 ${authority.fingerprint256}`
    : "its CA is not in it, or is encrypted";
}

function countByKind(keys: readonly StoredKey[]): string[][] {
  return [...Map.groupBy(keys, ({ namespace = "-", resource }) => `${namespace} ${resource}`)]
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([, same]) => [same[0]?.namespace ?? "-", same[0]?.resource ?? "", String(same.length)]);
}

/** `published` are the values of `authorityKeys`. */
export function describeBackup(snapshot: IndexedSnapshot, published: readonly Buffer[]): string {
  const objects = objectKeysAmong([...snapshot.keys.keys()]);
  const nodes = objects.filter(({ resource }) => resource === "nodes").map(({ name }) => name);
  const facts = [
    ["Verified:", `${mebibytes(snapshot.bytes)}, SHA-256 ${snapshot.hash}`],
    ["Cluster:", describeAuthority(snapshot, published)],
    ["Nodes:", someOf(nodes.sort()) || "none"],
    ["Taken:", momentOf(snapshot)],
    ["Revision:", String(snapshot.revision)],
    ...(snapshot.hosts.length > 0 ? [["PKI of:", someOf(snapshot.hosts.map(({ name }) => name))]] : []),
  ];
  return `${table(facts)}\n\n${table([["NAMESPACE", "KIND", "OBJECTS"], ...countByKind(objects)])}`;
}
