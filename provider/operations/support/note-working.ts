import { isDeepStrictEqual } from "node:util";
import { lostFiles } from "../../analyze/host/needed-files.ts";
import { workingHostOf, workingNodesOf } from "../../analyze/last-working.ts";
import {
  ADDONS_FILE,
  NODES_FILE,
  readWorkingAddons,
  readWorkingNodes,
  WORKING_FILE,
} from "../../formats/last-working.ts";
import type { Ledger } from "../../formats/ledger.ts";
import { sh } from "../../formats/shell.ts";
import { LARGEST_FILE, mebibytes } from "../../limits.ts";
import type { NodeState } from "../../model/api.ts";
import { HostPool } from "../../observe/host-pool.ts";
import { attempted, reasonOf } from "../../observe/retry.ts";
import { readManifests } from "../../observe/workloads/addons.ts";
import type { Problem } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import { saveJson } from "../files/write.ts";

const asWritten = (notes: object | undefined): unknown => JSON.parse(JSON.stringify({ ...notes, savedAt: 0 }));

/**
 * Notes on each node how it is set up, and on the masters how the Nodes are marked, where that has changed.
 * With a `server` to ask, the add-ons are noted too.
 * The cluster works without the notes, so a failure is returned as a warning.
 */
export async function noteWorking(
  pool: HostPool,
  names: readonly string[],
  ledger: Ledger,
  { nodes, server }: { readonly nodes: readonly NodeState[]; readonly server?: string },
): Promise<Problem[]> {
  const now = Date.now();
  const marks = workingNodesOf(nodes, ledger, now);
  const manifests =
    server && pool.host(server).layout.hasKubeadmAddons
      ? await attempted(() => pool.withApi(server, readManifests))
      : undefined;
  const { version, savedAt, cluster } = marks;
  const addons = manifests &&
    "value" in manifests && { version, savedAt, cluster, move: ledger.moves.at(-1)?.id ?? 0, addons: manifests.value };
  const unread =
    manifests && "error" in manifests
      ? [{ found: `The add-ons could not be noted for a later repair: ${manifests.error}.` }]
      : [];
  const results = pool.spec.nodes
    .filter(({ name, roles }) => names.includes(name) && roles.length > 0)
    .map(async (node): Promise<Problem[]> => {
      const host = pool.host(node.name);
      if (host.layout.setsUpHosts || lostFiles(host).length > 0) return [];
      const due = [
        { path: WORKING_FILE, was: host.lastWorking, is: workingHostOf(host, ledger, now) },
        ...(isControlPlaneOrEtcd(node)
          ? [{ path: NODES_FILE, was: readWorkingNodes(host.files[NODES_FILE]?.content), is: marks }]
          : []),
        ...(addons && node.roles.includes("control-plane")
          ? [{ path: ADDONS_FILE, was: readWorkingAddons(host.files[ADDONS_FILE]?.content), is: addons }]
          : []),
      ].filter(({ was, is }) => !isDeepStrictEqual(asWritten(was), asWritten(is)));
      const fitting = due.filter(({ is }) => JSON.stringify(is).length < LARGEST_FILE);
      const script = sh`${[CHANGE_LOCK, ...fitting.map(({ path, is }) => saveJson(path, is))]}`;
      const tooLarge = due.length > fitting.length ? `it takes more than ${mebibytes(LARGEST_FILE)}` : undefined;
      const fault =
        fitting.length > 0
          ? await pool
              .connection(node.name)
              .run(script)
              .then(() => tooLarge, reasonOf)
          : tooLarge;
      return fault ? [{ node: node.name, found: `how it works could not be noted for a later repair: ${fault}.` }] : [];
    });
  return [...unread, ...(await Promise.all(results)).flat()];
}
