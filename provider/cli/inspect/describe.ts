import { momentOf } from "../../analyze/backups/request.ts";
import { newestAuthority } from "../../analyze/host/certificates.ts";
import { present } from "../../collections.ts";
import { certificateBlocksIn, commonNameOf, parseCertificate } from "../../formats/certificate.ts";
import { objectKeysOf, selectKeys, type StoredKey } from "../../formats/objects/etcd-keys.ts";
import { BYTES } from "../../formats/text.ts";
import { mebibytes } from "../../limits.ts";
import type { IndexedSnapshot } from "../../observe/snapshot.ts";
import { someOf } from "../../problem.ts";
import { table } from "../table.ts";

/** The ConfigMap in which a cluster publishes its CA. The first is there from 1.20. */
export function authorityKeys(snapshot: IndexedSnapshot): StoredKey[] {
  const found = selectKeys(
    snapshot,
    ({ resource, namespace }) => resource === "configmaps" && namespace === "kube-system",
  );
  return ["kube-root-ca.crt", "extension-apiserver-authentication"]
    .flatMap((name) => found.filter((one) => one.name === name))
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

function countByKind(snapshot: IndexedSnapshot): string[][] {
  const counts = new Map<string, number>();
  for (const { namespace = "-", resource } of objectKeysOf(snapshot)) {
    const group = `${namespace}\0${resource}`;
    counts.set(group, (counts.get(group) ?? 0) + 1);
  }
  return [...counts.keys()].sort().map((group) => [...group.split("\0"), String(counts.get(group))]);
}

/** `published` are the values of `authorityKeys`. */
export function describeBackup(snapshot: IndexedSnapshot, published: readonly Buffer[]): string {
  const nodes = selectKeys(snapshot, ({ resource }) => resource === "nodes").map(({ name }) => name);
  const facts = [
    ["Verified:", `${mebibytes(snapshot.bytes)}, SHA-256 ${snapshot.hash}`],
    ["Cluster:", describeAuthority(snapshot, published)],
    ["Nodes:", someOf(nodes.sort()) || "none"],
    ["Taken:", momentOf(snapshot)],
    ["Revision:", String(snapshot.revision)],
    ...(snapshot.hosts.length > 0 ? [["PKI of:", someOf(snapshot.hosts.map(({ name }) => name))]] : []),
  ];
  return `${table(facts)}\n\n${table([["NAMESPACE", "KIND", "OBJECTS"], ...countByKind(snapshot)])}`;
}
