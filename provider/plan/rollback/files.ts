import { present, unique } from "../../collections.ts";
import { addressesIn, isHostAddress } from "../../formats/address.ts";
import { NETWORK_FORMATS } from "../../formats/network/index.ts";
import type { HostFacts, Service } from "../../survey/facts.ts";
import { interpretHost } from "../../survey/host.ts";
import { hasAddress } from "../../survey/network.ts";
import type { PastRun } from "../../survey/runs.ts";
import { listOf } from "../files/describe.ts";
import { placesOf, serviceOf } from "../files/places.ts";
import { ownerOf } from "../owner.ts";
import { OWN_ADDRESS_FLAGS } from "../situation/evidence.ts";
import type { Site, Situation } from "../situation/situation.ts";
import { type FileEdit, step, type Step } from "../step.ts";
import { originalsOn } from "./history.ts";

/** One host's way back. */
export interface Return extends Site {
  readonly edits: readonly FileEdit[];
  readonly restart: readonly Service[];
  /** The host as it will be. */
  readonly restored: HostFacts;
}

/** Network settings that have taken effect stay, or the host would boot at an address that the cluster has left. */
function withoutNetwork(host: HostFacts, edits: readonly FileEdit[]): readonly FileEdit[] {
  const network = edits.filter(({ path }) => NETWORK_FORMATS.some(({ reads }) => reads(path)));
  const given = (path = ""): string[] => addressesIn(host.files[path]?.content ?? "");
  const inEffect = network.some(({ path, from }) =>
    given(path).some((address) => hasAddress(host, address) && !given(from).includes(address)),
  );
  return inEffect ? edits.filter((edit) => !network.includes(edit)) : edits;
}

export function returnOf({ distro, recorded }: Situation, { node, host }: Site, repair: readonly PastRun[]): Return {
  const changed = [...originalsOn(repair, node.name)]
    .filter(([path, from]) => host.files[path]?.hash !== host.files[from ?? ""]?.hash && (!from || from in host.files))
    .map(([path, from]): FileEdit => (from ? { path, from, changes: [] } : { path, changes: [{ kind: "set-aside" }] }));
  const edits = withoutNetwork(host, changed);
  const files = Object.entries({
    ...host.files,
    ...Object.fromEntries(edits.map(({ path, from = "" }) => [path, host.files[from]])),
  }).flatMap(([path, file]) => (file ? [[path, file] as const] : []));
  const restored = interpretHost(node.name, { ...host, files: Object.fromEntries(files) });
  const readers = [host, restored]
    .flatMap((one) => placesOf(one, distro, recorded.cluster))
    .flatMap(({ path, readers }) => (edits.some((edit) => edit.path === path) ? readers : []));
  // A stacked etcd is slow to start while its API server runs.
  const stacked = readers.some(({ name, unit }) => name === "etcd" && !unit) ? [host.components["kube-apiserver"]] : [];
  const services = [...readers, ...present(stacked).map(serviceOf)];
  return { node, host, edits, restored, restart: [...new Map(services.map((one) => [one.name, one])).values()] };
}

/** The addresses that a host's restored settings claim, and that it no longer has. */
export function lostAddresses({ restored }: Return): string[] {
  const claimed = Object.values(restored.components).flatMap(({ name, flags }) =>
    (OWN_ADDRESS_FLAGS[name] ?? []).flatMap((flag) => addressesIn(flags[flag] ?? "")),
  );
  return unique(claimed).filter(
    (one) => isHostAddress(one) && !restored.interfaces.some(({ address }) => address === one),
  );
}

export function returnStep({ node, host, edits, restart }: Return, guardQuorum: boolean): Step {
  const details = edits.map(({ path, from }) => {
    const written = host.progress.files[path]?.after.hash;
    const edited = written && path in host.files && written !== host.files[path]?.hash;
    return `${path}${from ? "" : " (remove)"}${edited ? " (someone has changed it since)" : ""}`;
  });
  const restarts = restart.length > 0 ? `, then restart ${listOf(restart.map(({ name }) => name))}` : "";
  const action = { kind: "edit", node: node.name, edits, restart, disable: [], guardQuorum } as const;
  return step(
    action,
    ownerOf(node, "host"),
    `put back ${edits.length === 1 ? "1 file" : `${edits.length} files`}${restarts}`,
    details,
  );
}
