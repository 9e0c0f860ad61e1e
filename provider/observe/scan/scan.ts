import { analyze } from "../../analyze/analyze.ts";
import { followingOf } from "../../analyze/objects/moves.ts";
import { isNamed } from "../../analyze/scan/entries.ts";
import { knownPaths, staleReferencesOf, oldAddresses } from "../../analyze/scan/stale-references.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Observed } from "../../model/observed.ts";
import type { Scan } from "../../model/scan.ts";
import { RepairError } from "../../problem.ts";
import type { HostPool } from "../host-pool.ts";
import { reasonOf, retried } from "../retry.ts";
import { searchFiles, SCANNED_FOLDERS } from "./files.ts";
import { listStashes, readKnown, readSearched } from "./objects.ts";
import { readIssuers, signerOf } from "./signers.ts";

async function readObjects(
  pool: HostPool,
  { observed, distro }: ClusterState,
  search: boolean,
): Promise<Scan["objects"]> {
  const [server] = observed.apiServers;
  if (!server) return undefined;
  const read = <T>(list: (api: KubeClient) => Promise<T>): Promise<T> => retried(() => pool.withApi(server, list));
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
export async function search(pool: HostPool, cluster: ClusterState, addresses: readonly string[]): Promise<Scan> {
  const hosts = reachable(cluster).map(async ({ host }) => {
    const roots = [...SCANNED_FOLDERS, ...knownPaths(cluster, host)];
    return [host.name, await searchFiles(pool.connection(host.name), roots, addresses)] as const;
  });
  const [objects, found] = await Promise.all([readObjects(pool, cluster, true), Promise.all(hosts)]);
  return { objects, hosts: Object.fromEntries(found) };
}

async function findUnsignable(pool: HostPool, cluster: ClusterState, found: Scan): Promise<Scan["unsignable"]> {
  if (pool.spec.rewrite.length === 0) return {};
  const certificates = staleReferencesOf({ ...cluster, observed: { ...cluster.observed, scan: found } })
    .filter((reference) => isNamed(reference, pool.spec.rewrite))
    .flatMap((reference) => reference.certificates);
  await readIssuers(pool, found.hosts ?? {}, certificates);
  const reasons = certificates.flatMap((certificate) => {
    const signer = signerOf(pool, certificate);
    return typeof signer === "string" ? [[certificate.fingerprint256, signer] as const] : [];
  });
  return Object.fromEntries(reasons);
}

/** The second phase of reading a cluster, which needs to know what has moved. If nothing has, it reads nothing. */
export async function scan(pool: HostPool, observed: Observed, options: { search: boolean }): Promise<Observed> {
  const cluster = analyze(pool.spec, observed);
  const addresses = Object.keys(oldAddresses(cluster));
  if (options.search && addresses.length > 0) {
    const found = await search(pool, cluster, addresses);
    return { ...observed, scan: { ...found, unsignable: await findUnsignable(pool, cluster, found) } };
  }
  return followingOf(cluster) ? { ...observed, scan: { objects: await readObjects(pool, cluster, false) } } : observed;
}
