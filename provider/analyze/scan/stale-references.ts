import type { X509Certificate } from "node:crypto";
import { unique } from "../../collections.ts";
import { type AddressMap, describeMap } from "../../formats/address.ts";
import { addressesHeld, certificatesHolding } from "../../formats/held-addresses.ts";
import { networksLeft } from "../../formats/networks.ts";
import { textsOf } from "../../formats/objects/fields.ts";
import { type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { isStoredBy, knownFields } from "../../formats/objects/known.ts";
import { isFixed, standsAlone, scannedFields } from "../../formats/objects/scanned.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import type { ScannedFile } from "../../model/scan.ts";
import { managedFilesOn } from "../files/managed-files.ts";
import { missingComponents } from "../nodes.ts";
import { objectsSeen } from "../objects/moves.ts";
import { cloningFor } from "../source-node.ts";
import { filePlace, isNamed } from "./entries.ts";
import { mapForFile, mapForObject, scanMapsOf, wholeMap } from "./maps.ts";

export interface Text {
  /** The key that holds it in an object. */
  readonly key?: string;
  readonly text: string;
}

/** A file, or some fields of an object, as the search found them. */
export interface ScannedPlace {
  readonly place: string;
  readonly aliases: readonly string[];
  readonly texts: readonly Text[];
  /** It follows a move without being asked to. */
  readonly known: boolean;
  readonly file?: ScannedFile & { readonly host: Host };
  readonly object?: ApiObject;
}

export interface StaleReference extends ScannedPlace {
  /** Keys and addresses, and nothing else of what it holds. */
  readonly detail: string;
  readonly addresses: readonly string[];
  readonly certificates: readonly X509Certificate[];
}

/** Every address that is looked for, with where it leads. */
export function oldAddresses(cluster: ClusterState): AddressMap {
  const maps = ["", ...reachable(cluster).map(({ node }) => node.name)].map((name) => scanMapsOf(cluster, name));
  return Object.fromEntries(maps.flatMap((one) => Object.entries(wholeMap(one))));
}

/** What a component that has to be set up again has left behind is replaced then. */
function replacedPaths(cluster: ClusterState, host: Host): string[] {
  const node = cluster.spec.nodes.find(({ name }) => name === host.name);
  if (!node || cluster.distro.setsUpHosts) return [];
  const lacksEtcd = node.roles.includes("etcd") && !host.components.etcd;
  return [...missingComponents(node, host), ...(lacksEtcd ? (["etcd"] as const) : [])].flatMap(
    (name) => cloningFor(cluster, node, name)?.sourceNode.components[name]?.files ?? [],
  );
}

export function knownPaths(cluster: ClusterState, host: Host): string[] {
  const managed = [...managedFilesOn(host, cluster.distro, cluster.ledger.cluster), ...host.duplicateManifests];
  return [...managed.map(({ path }) => path), ...replacedPaths(cluster, host)];
}

function scannedFiles(cluster: ClusterState, host: Host): ScannedPlace[] {
  const known = knownPaths(cluster, host);
  return (cluster.observed.scan?.hosts?.[host.name]?.files ?? []).map((file) => ({
    place: filePlace(host.name, file.path),
    aliases: file.aliases.map((path) => filePlace(host.name, path)),
    texts: [{ text: file.content }],
    known: file.aliases.some((path) => known.includes(path)),
    file: { ...file, host },
  }));
}

export function scannedObject(object: ApiObject, covers = scannedFields(object), known = false): ScannedPlace {
  const texts = textsOf(object, covers).map(({ field, text }) => ({ key: field.at(-1), text }));
  return { place: placeOf(object), aliases: [placeOf(object)], texts, known, object };
}

export function scannedPlaces(cluster: ClusterState): ScannedPlace[] {
  if (!cluster.observed.scan?.hosts) return [];
  const { known = [], searched = [] } = objectsSeen(cluster) ?? {};
  return [
    ...reachable(cluster).flatMap(({ host }) => scannedFiles(cluster, host)),
    ...known.map((object) => scannedObject(object, knownFields(object), true)),
    ...searched
      .filter((object) => !isFixed(object) || standsAlone(object))
      .map((object) => scannedObject(object, scannedFields(object), isStoredBy(cluster.distro, object))),
  ];
}

/** The spot as a leftover, if it holds an old address. */
export function asStaleReference(scanned: ScannedPlace, map: AddressMap): StaleReference | undefined {
  const holding = scanned.texts.filter(({ text }) => addressesHeld(text, map).length > 0);
  if (holding.length === 0) return undefined;
  const addresses = unique(holding.flatMap(({ text }) => addressesHeld(text, map)));
  const certificates = holding.flatMap(({ text }) => certificatesHolding(text, map).map((one) => one.certificate));
  const detail = [
    unique(holding.flatMap(({ key }) => key ?? [])).join(", "),
    certificates.length > 0 ? "a certificate" : "",
    describeMap(Object.fromEntries(addresses.map((old) => [old, map[old] ?? old]))),
  ];
  return { ...scanned, addresses, certificates, detail: detail.filter(Boolean).join(": ") };
}

/** What holds an old address, and is rewritten only on request. */
export function staleReferencesOf(cluster: ClusterState): StaleReference[] {
  const forObjects = scanMapsOf(cluster);
  return scannedPlaces(cluster).flatMap((scanned) => {
    const { file, object, known } = scanned;
    if (known) return [];
    const map = file
      ? mapForFile(scanMapsOf(cluster, file.host.name), file.host.progress, file)
      : object && mapForObject(forObjects, object);
    return asStaleReference(scanned, map ?? {}) ?? [];
  });
}

/** By place, known ones included, the networks that the machines have left. */
export function networksOf(cluster: ClusterState): string[] {
  const map = oldAddresses(cluster);
  return scannedPlaces(cluster).flatMap(({ place, texts }) => {
    const networks = unique(texts.flatMap(({ text }) => networksLeft(text, map)));
    return networks.length > 0 ? `${place}: ${networks.join(", ")}` : [];
  });
}

export function namedReferences(cluster: ClusterState): StaleReference[] {
  const { rewrite } = cluster.spec;
  return rewrite.length > 0 ? staleReferencesOf(cluster).filter((one) => isNamed(one, rewrite)) : [];
}
