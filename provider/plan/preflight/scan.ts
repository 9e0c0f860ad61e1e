import { mountWarnings } from "../../analyze/objects/mounts.ts";
import { abandonedAddresses, objectsSeen } from "../../analyze/objects/moves.ts";
import { asEntry, type Entry, isNamed, parseEntry, spellPath } from "../../analyze/scan/entries.ts";
import {
  type StaleReference,
  staleReferencesOf,
  namedReferences,
  networksOf,
} from "../../analyze/scan/stale-references.ts";
import { type ApiObject, placeOf } from "../../formats/objects/kinds.ts";
import { isFixed, SCAN_ANNOTATION } from "../../formats/objects/scanned.ts";
import { moveMarkOf } from "../../formats/stored-object.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Scan } from "../../model/scan.ts";
import { listProblem, type Problem } from "../../problem.ts";

export function scanWarnings(cluster: ClusterState): Problem[] {
  return [...mountWarnings(cluster), ...referenceWarnings(cluster)];
}

export function scanRefusals(cluster: ClusterState): Problem[] {
  return [...entryRefusals(cluster), ...referenceRefusals(cluster, namedReferences(cluster))];
}

const MALFORMED =
  "Write HOST:/PATH or KIND/NAMESPACE/NAME, as the preview lists it; the kind is that of a ConfigMap, a Secret or a workload.";

function entryRefusals({ spec }: ClusterState): Problem[] {
  return spec.rewrite.flatMap((text): Problem[] => {
    const entry = parseEntry(text);
    if (!entry) return [{ found: `kubemend:rewrite has "${text}", which is no place.`, remedy: MALFORMED }];
    const { file } = entry;
    if (!file || spec.nodes.some(({ name }) => name === file.node)) return [];
    const found = `kubemend:rewrite has "${text}", but kubemend:nodes has no ${file.node}.`;
    return [{ found, remedy: "Correct the name, or delete the line." }];
  });
}

function referenceRefusals(cluster: ClusterState, named: readonly StaleReference[]): Problem[] {
  const remedy = "Mend that by hand, or take it out of kubemend:rewrite.";
  return named.flatMap(({ place, object, certificates }) => [
    ...(object && isFixed(object) ? [{ found: `${place} cannot be changed once it is made.`, remedy }] : []),
    ...certificates
      .flatMap(({ fingerprint256 }) => cluster.observed.scan?.unsignable?.[fingerprint256] ?? [])
      .map((reason) => ({ found: `The certificate in ${place} cannot be signed again: ${reason}.`, remedy })),
  ]);
}

/** Whether an entry has been applied, or it cannot be told now. */
function mayStay(cluster: ClusterState, { place, file }: Entry): boolean {
  const { observed, ledger } = cluster;
  if (!observed.scan?.hosts) return ledger.moves.some(({ map }) => Object.keys(map).length > 0);
  if (!file) {
    const isApplied = (one: ApiObject): boolean => placeOf(one) === place && moveMarkOf(one, SCAN_ANNOTATION) > 0;
    return objectsSeen(cluster)?.searched.some(isApplied) ?? true;
  }
  const host = observed.hosts[file.node];
  return !host || Object.keys(host.progress.files).some((path) => spellPath(path) === file.path);
}

function idleEntries(cluster: ClusterState, references: readonly StaleReference[]): Problem[] {
  return cluster.spec.rewrite.flatMap((text) => {
    const entry = parseEntry(text);
    if (!entry || references.some((one) => isNamed(one, [text])) || mayStay(cluster, entry)) return [];
    const found = `kubemend:rewrite has "${text}", but the search for old addresses lists no such place.`;
    return [{ found, remedy: "Check its spelling, or delete the line." }];
  });
}

/** What a search has not seen. */
export function gapsIn({ hosts = {}, objects }: Scan): Problem[] {
  return [
    ...Object.entries(hosts).flatMap(([node, { fault }]) =>
      fault ? [{ node, found: `not all of its files were searched: ${fault}.` }] : [],
    ),
    ...(objects?.fault ? [{ found: `ConfigMaps, Secrets and workloads were not searched: ${objects.fault}.` }] : []),
    ...(objects ? [] : [{ found: "ConfigMaps, Secrets and workloads can be searched only once the API answers." }]),
  ];
}

export function describeSkipped({ hosts = {} }: Scan): string {
  const sum = (key: "binary" | "large"): number => Object.values(hosts).reduce((total, host) => total + host[key], 0);
  return `The search skipped files that are binary (${sum("binary")}) or larger than 1 MiB (${sum("large")}).`;
}

function referenceWarnings(cluster: ClusterState): Problem[] {
  const { observed, spec, ledger } = cluster;
  const references = staleReferencesOf(cluster);
  const unnamed = references.filter((one) => !isNamed(one, spec.rewrite));
  const abandoned = abandonedAddresses(cluster);
  const reused = unnamed.some(({ addresses }) => addresses.some((address) => !(address in abandoned)));
  const remedy = [
    "To have one rewritten, copy its line under kubemend:rewrite.",
    ...(reused ? ["Do so before this `up`: afterwards, an address that is in use again is not listed."] : []),
  ].join(" ");
  const lists = [
    ...listProblem(
      "These places still hold an old address:",
      unnamed.map(({ place, detail }) => `${asEntry(place)}  # ${detail}`),
      remedy,
    ),
    ...listProblem(
      "These places name a network that the machines have left:",
      networksOf(cluster),
      "A network is never rewritten. Change it by hand if it is meant to hold them.",
    ),
  ];
  const searched = observed.scan?.hosts && { ...observed.scan, objects: objectsSeen(cluster) };
  const isNews = lists.length > 0 || ledger.moves.some(({ finished }) => !finished);
  return [
    ...lists,
    ...(searched ? [...gapsIn(searched), ...(isNews ? [{ found: describeSkipped(searched) }] : [])] : []),
    ...idleEntries(cluster, references),
  ];
}
