import type { X509Certificate } from "node:crypto";
import { unique } from "../../collections.ts";
import { type AddressMap, describeMap } from "../../formats/address.ts";
import { addressesHeld, certificatesHolding } from "../../formats/held-addresses.ts";
import { networksLeft } from "../../formats/networks.ts";
import { textsOf } from "../../formats/objects/fields.ts";
import { type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { isStoredBy, knownFields } from "../../formats/objects/known.ts";
import { isFixed, standsAlone, sweptFields } from "../../formats/objects/swept.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { HostFacts } from "../../model/host.ts";
import type { SweptFile } from "../../model/scan.ts";
import { placesOf } from "../files/managed-files.ts";
import { objectsSeen } from "../objects/moves.ts";
import { filePlace, isNamed } from "./entries.ts";
import { mapForFile, mapForObject, sweepMapsOf, wholeMap } from "./maps.ts";

export interface Text {
  /** The key that holds it in an object. */
  readonly key?: string;
  readonly text: string;
}

/** A file, or some fields of an object, as the search found them. */
export interface Spot {
  readonly place: string;
  readonly aliases: readonly string[];
  readonly texts: readonly Text[];
  /** It follows a move without being asked to. */
  readonly known: boolean;
  readonly file?: SweptFile & { readonly host: HostFacts };
  readonly object?: ApiObject;
}

export interface Leftover extends Spot {
  /** Keys and addresses, and nothing else of what it holds. */
  readonly detail: string;
  readonly addresses: readonly string[];
  readonly certificates: readonly X509Certificate[];
}

/** Every address that is looked for, with where it leads. */
export function oldAddresses(situation: Situation): AddressMap {
  const maps = ["", ...reachable(situation).map(({ node }) => node.name)].map((name) => sweepMapsOf(situation, name));
  return Object.fromEntries(maps.flatMap((one) => Object.entries(wholeMap(one))));
}

export function knownPaths({ distro, ledger }: Situation, host: HostFacts): string[] {
  return [...placesOf(host, distro, ledger.cluster), ...host.strays].map(({ path }) => path);
}

function fileSpots(situation: Situation, host: HostFacts): Spot[] {
  const known = knownPaths(situation, host);
  return (situation.facts.sweep?.hosts?.[host.name]?.files ?? []).map((file) => ({
    place: filePlace(host.name, file.path),
    aliases: file.aliases.map((path) => filePlace(host.name, path)),
    texts: [{ text: file.content }],
    known: file.aliases.some((path) => known.includes(path)),
    file: { ...file, host },
  }));
}

export function objectSpot(object: ApiObject, covers = sweptFields(object), known = false): Spot {
  const texts = textsOf(object, covers).map(({ field, text }) => ({ key: field.at(-1), text }));
  return { place: placeOf(object), aliases: [placeOf(object)], texts, known, object };
}

export function spotsOf(situation: Situation): Spot[] {
  if (!situation.facts.sweep?.hosts) return [];
  const { known = [], searched = [] } = objectsSeen(situation) ?? {};
  return [
    ...reachable(situation).flatMap(({ host }) => fileSpots(situation, host)),
    ...known.map((object) => objectSpot(object, knownFields(object), true)),
    ...searched
      .filter((object) => !isFixed(object) || standsAlone(object))
      .map((object) => objectSpot(object, sweptFields(object), isStoredBy(situation.distro, object))),
  ];
}

/** The spot as a leftover, if it holds an old address. */
export function asLeftover(spot: Spot, map: AddressMap): Leftover | undefined {
  const holding = spot.texts.filter(({ text }) => addressesHeld(text, map).length > 0);
  if (holding.length === 0) return undefined;
  const addresses = unique(holding.flatMap(({ text }) => addressesHeld(text, map)));
  const certificates = holding.flatMap(({ text }) => certificatesHolding(text, map).map((one) => one.certificate));
  const detail = [
    unique(holding.flatMap(({ key }) => key ?? [])).join(", "),
    certificates.length > 0 ? "a certificate" : "",
    describeMap(Object.fromEntries(addresses.map((old) => [old, map[old] ?? old]))),
  ];
  return { ...spot, addresses, certificates, detail: detail.filter(Boolean).join(": ") };
}

/** What holds an old address, and is rewritten only on request. */
export function leftoversOf(situation: Situation): Leftover[] {
  const forObjects = sweepMapsOf(situation);
  return spotsOf(situation).flatMap((spot) => {
    const { file, object, known } = spot;
    if (known) return [];
    const map = file
      ? mapForFile(sweepMapsOf(situation, file.host.name), file.host.progress, file)
      : object && mapForObject(forObjects, object);
    return asLeftover(spot, map ?? {}) ?? [];
  });
}

/** By place, known ones included, the networks that the machines have left. */
export function networksOf(situation: Situation): string[] {
  const map = oldAddresses(situation);
  return spotsOf(situation).flatMap(({ place, texts }) => {
    const networks = unique(texts.flatMap(({ text }) => networksLeft(text, map)));
    return networks.length > 0 ? `${place}: ${networks.join(", ")}` : [];
  });
}

export function namedLeftovers(situation: Situation): Leftover[] {
  const { rewrite } = situation.spec;
  return rewrite.length > 0 ? leftoversOf(situation).filter((one) => isNamed(one, rewrite)) : [];
}
