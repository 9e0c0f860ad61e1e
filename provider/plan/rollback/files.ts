import { OWN_ADDRESS_FLAGS } from "../../analyze/addresses/evidence.ts";
import { managedFilesOn, readersOf } from "../../analyze/files/managed-files.ts";
import { interpretAs } from "../../analyze/host/interpret.ts";
import { identityOf, namesOf } from "../../analyze/host/links.ts";
import { present, unique, uniqueBy } from "../../collections.ts";
import { addressesIn, isHostAddress } from "../../formats/address.ts";
import { startOf } from "../../formats/journal.ts";
import type { Link } from "../../formats/ledger.ts";
import { NETWORK_FORMATS } from "../../formats/network/index.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { type Service, serviceOf } from "../../model/component.ts";
import type { FileEdit } from "../../model/edits.ts";
import { hasAddress, type Host, type NodeWithHost } from "../../model/host.ts";
import type { PastRun } from "../../model/past-run.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { type Step, step } from "../../operations/operation.ts";
import { listOf, type Problem } from "../../problem.ts";
import { chooseVersion, type Verdict } from "./copies.ts";
import { type Version, versionsOn } from "./history.ts";

/** One host's way back. */
export interface HostRollback extends NodeWithHost {
  readonly edits: readonly FileEdit[];
  /** The edits that are made by putting a link back. */
  readonly links: Readonly<Record<string, Link>>;
  /** Files that have no copy to go back to. */
  readonly notes: readonly string[];
  readonly refusals: readonly Problem[];
  readonly restart: readonly Service[];
  /** The host as it will be. */
  readonly restored: Host;
}

/** Network settings that have taken effect stay, or the host would boot at an address that the cluster has left. */
function withoutNetwork(host: Host, edits: readonly FileEdit[]): readonly FileEdit[] {
  const network = edits.filter(({ path }) => NETWORK_FORMATS.some(({ reads }) => reads(path)));
  const given = (path = ""): string[] => addressesIn(host.files[path]?.content ?? "");
  const inEffect = network.some(({ path, from }) =>
    given(path).some((address) => hasAddress(host, address) && !given(from).includes(address)),
  );
  return inEffect ? edits.filter((edit) => !network.includes(edit)) : edits;
}

/** One verdict for each real file. What was saved under a second name may already have held a change. */
function verdictsOn(host: Host, repair: readonly PastRun[]): Verdict[] {
  const since = startOf(repair[0]?.id ?? "") / 1000;
  // A hard link whose other name is gone can only come back as a file.
  const versions = versionsOn(repair, host.name).map((one) =>
    one.link?.hard && !(one.link.to in host.files) ? { ...one, link: undefined } : one,
  );
  const wasLink = (path: string): boolean => versions.find((one) => one.path === path)?.link !== undefined;
  const byFile = Map.groupBy(versions, ({ path }) => (wasLink(path) ? `link ${path}` : identityOf(host.files, path)));
  return [...byFile.values()].flatMap((group): Verdict | Verdict[] => {
    const [first] = group;
    if (!first || first.from) return chooseVersion(host, group, since);
    const names = uniqueBy(group, ({ path }) => path);
    const older = names.find(({ from }) => from);
    return older
      ? { note: `${host.name}: ${first.path} stays, since ${older.path} leads to it.` }
      : names.map((version) => ({ version }));
  });
}

function differs({ files }: Host, { path, from = "", link }: Version): boolean {
  return files[path]?.hash !== files[from]?.hash || (link !== undefined && !(path in files));
}

export function hostRollbackOf(
  { distro, recorded }: ClusterState,
  { node, host }: NodeWithHost,
  repair: readonly PastRun[],
): HostRollback {
  const verdicts = verdictsOn(host, repair);
  const versions = present(verdicts.map(({ version }) => version)).filter((one) => differs(host, one));
  const edits = withoutNetwork(
    host,
    versions.map(({ path, from }) => (from ? { path, from, changes: [] } : { path, changes: [{ kind: "set-aside" }] })),
  );
  const links = versions.flatMap(({ path, link }) =>
    link && edits.some((edit) => edit.path === path) ? [[path, link] as const] : [],
  );
  const reached = edits.flatMap(({ path, from = "" }) =>
    (from && !links.some(([link]) => link === path) ? namesOf(host.files, path) : [path]).map((name) => ({
      name,
      from,
    })),
  );
  const files = Object.entries({
    ...host.files,
    ...Object.fromEntries(reached.map(({ name, from }) => [name, host.files[from]])),
  }).flatMap(([path, file]) => (file ? [[path, file] as const] : []));
  const restored = interpretAs(host.layout, node.name, { ...host, files: Object.fromEntries(files) });
  const readers = [host, restored]
    .flatMap((one) => managedFilesOn(one, distro, recorded.cluster))
    .filter(({ path }) => reached.some(({ name }) => name === path))
    .flatMap((place) => readersOf(host, place, restored.files[place.path]?.content ?? ""));
  // A stacked etcd is slow to start while its API server runs.
  const stacked = readers.some(({ name, unit }) => name === "etcd" && !unit) ? [host.components["kube-apiserver"]] : [];
  // What runs now would not start again.
  const broken = versions.filter((one) => one.broken).map(({ path }) => path);
  const services = broken.length > 0 ? [] : [...readers, ...present(stacked).map(serviceOf)];
  const breaking = `${node.name} gets ${listOf(broken)} back as broken as before, so nothing is restarted there. What stops will not start again.`;
  return {
    node,
    host,
    edits,
    links: Object.fromEntries(links),
    notes: [...present(verdicts.map(({ note }) => note)), ...(broken.length > 0 ? [breaking] : [])],
    refusals: present(verdicts.map(({ refusal }) => refusal)),
    restored,
    restart: [...new Map(services.map((one) => [one.name, one])).values()],
  };
}

/** The addresses that a host's restored settings claim, and that it no longer has. */
export function lostAddresses({ addresses }: ClusterState, { restored }: HostRollback): string[] {
  const claimed = Object.values(restored.components).flatMap(({ name, flags }) =>
    (OWN_ADDRESS_FLAGS[name] ?? []).flatMap((flag) => addressesIn(flags[flag] ?? "")),
  );
  return unique(claimed)
    .filter((one) => !addresses.advertised[restored.name]?.includes(one))
    .filter((one) => isHostAddress(one) && !restored.interfaces.some(({ address }) => address === one));
}

export function rollbackStep(
  cluster: ClusterState,
  { node, host, edits, links, restart }: HostRollback,
  guardQuorum: boolean,
): Step {
  const details = edits.map(({ path, from }) => {
    const written = host.progress.files[path]?.after.hash;
    const edited = written && path in host.files && written !== host.files[path]?.hash;
    if (path in links) return `${path} (a link to ${links[path]?.to})`;
    return `${path}${from ? "" : " (remove)"}${edited ? " (someone has changed it since)" : ""}`;
  });
  const restarts = restart.length > 0 ? `, then restart ${listOf(restart.map(({ name }) => name))}` : "";
  const files = edits.filter(({ path }) => !(path in links));
  const purpose = `put back ${edits.length === 1 ? "1 file" : `${edits.length} files`}${restarts}`;
  return step(cluster, updateHost, {
    node: node.name,
    edits: files,
    links,
    restart,
    guardQuorum,
    parts: [{ part: "host", purpose, details }],
  });
}
