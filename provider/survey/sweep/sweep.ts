import { followingOf } from "../../plan/objects/moves.ts";
import { reachable, type Situation, understand } from "../../plan/situation/situation.ts";
import { isNamed } from "../../plan/sweep/entries.ts";
import { knownPaths, leftoversOf, oldAddresses } from "../../plan/sweep/leftovers.ts";
import type { Facts } from "../facts.ts";
import type { Fleet } from "../fleet.ts";
import type { SweepFacts } from "./facts.ts";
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
  return fleet
    .withApi(server, async (api) => {
      const [known, stashes, searched] = await Promise.all([
        readKnown(api, distro),
        listStashes(api),
        search ? readSearched(api) : [],
      ]);
      return { known, searched, recreating: stashes.length > 0 };
    })
    .catch(() => undefined);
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
