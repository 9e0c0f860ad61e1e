import { understand } from "../../analyze/analyze.ts";
import { followingOf } from "../../analyze/objects/moves.ts";
import { isNamed } from "../../analyze/scan/entries.ts";
import { knownPaths, leftoversOf, oldAddresses } from "../../analyze/scan/stale-references.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { reachable, type Situation } from "../../model/cluster-state.ts";
import type { Facts } from "../../model/observed.ts";
import type { SweepFacts } from "../../model/scan.ts";
import { RepairError } from "../../problem.ts";
import type { Fleet } from "../host-pool.ts";
import { reasonOf, retried } from "../retry.ts";
import { searchFiles, SWEPT_FOLDERS } from "./files.ts";
import { listStashes, readKnown, readSearched } from "./objects.ts";
import { readIssuers, signerOf } from "./signers.ts";

async function readObjects(
  fleet: Fleet,
  { facts, distro }: Situation,
  search: boolean,
): Promise<SweepFacts["objects"]> {
  const [server] = facts.apiServers;
  if (!server) return undefined;
  const read = <T>(list: (api: KubeClient) => Promise<T>): Promise<T> => retried(() => fleet.withApi(server, list));
  const [[known, stashes], found] = await Promise.all([
    read((api) => Promise.all([readKnown(api, distro), listStashes(api)])).catch((error: unknown) => {
      throw new RepairError(`${server}: the API's objects could not be read: ${reasonOf(error)}. Nothing was changed.`);
    }),
    // One Secret that cannot be decrypted fails its whole list, and no repair depends on this one.
    (search ? read(readSearched) : Promise.resolve([])).then(
      (searched) => ({ searched }),
      (error: unknown) => ({ searched: [], fault: reasonOf(error) }),
    ),
  ]);
  return { known, recreating: stashes.length > 0, ...found };
}

/** Looks for addresses on all hosts and in the API at once. */
export async function search(fleet: Fleet, situation: Situation, addresses: readonly string[]): Promise<SweepFacts> {
  const hosts = reachable(situation).map(async ({ host }) => {
    const roots = [...SWEPT_FOLDERS, ...knownPaths(situation, host)];
    return [host.name, await searchFiles(fleet.connection(host.name), roots, addresses)] as const;
  });
  const [objects, found] = await Promise.all([readObjects(fleet, situation, true), Promise.all(hosts)]);
  return { objects, hosts: Object.fromEntries(found) };
}

async function findUnsignable(
  fleet: Fleet,
  situation: Situation,
  found: SweepFacts,
): Promise<SweepFacts["unsignable"]> {
  if (fleet.spec.rewrite.length === 0) return {};
  const certificates = leftoversOf({ ...situation, facts: { ...situation.facts, sweep: found } })
    .filter((leftover) => isNamed(leftover, fleet.spec.rewrite))
    .flatMap((leftover) => leftover.certificates);
  await readIssuers(fleet, found.hosts ?? {}, certificates);
  const reasons = certificates.flatMap((certificate) => {
    const signer = signerOf(fleet, certificate);
    return typeof signer === "string" ? [[certificate.fingerprint256, signer] as const] : [];
  });
  return Object.fromEntries(reasons);
}

/** The second phase of a survey, which needs to know what has moved. If nothing has, it reads nothing. */
export async function sweep(fleet: Fleet, facts: Facts, options: { search: boolean }): Promise<Facts> {
  const situation = understand(fleet.spec, facts);
  const addresses = Object.keys(oldAddresses(situation));
  if (options.search && addresses.length > 0) {
    const found = await search(fleet, situation, addresses);
    return { ...facts, sweep: { ...found, unsignable: await findUnsignable(fleet, situation, found) } };
  }
  return followingOf(situation) ? { ...facts, sweep: { objects: await readObjects(fleet, situation, false) } } : facts;
}
