import { isOursToSign } from "../../analyze/files/certificates.ts";
import { describeEdit } from "../../analyze/files/describe.ts";
import { wantedNames } from "../../analyze/files/file-changes.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { sameItems, unique } from "../../collections.ts";
import type { Signing } from "../../formats/change.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import { type PartUpdate, updateHost } from "../../operations/host/update-host.ts";
import { type Step, step } from "../../operations/operation.ts";
import type { PendingMove } from "./move.ts";

/** A certificate whose names change, and which holds both the old and the new ones while the move lasts. */
export interface Renaming {
  readonly path: string;
  readonly authority: string;
  readonly before: readonly string[];
  readonly during: readonly string[];
  readonly after: readonly string[];
}

export function renamingsOf({ cluster, interfaceChanges }: PendingMove, { node, host }: NodeWithHost): Renaming[] {
  const dropped = interfaceChanges.find((one) => one.node === node)?.old;
  const afterwards = { ...host, interfaces: host.interfaces.filter(({ address }) => address !== dropped) };
  const paths = managedFilesOn(host, cluster.distro, cluster.ledger.cluster).map(({ path }) => path);
  return host.certificates.flatMap((certificate) => {
    const { path, authority = "", names: before } = certificate;
    const after = wantedNames({ cluster, node, host: afterwards, path, nodeLists: true }, certificate);
    return paths.includes(path) && !sameItems(before, after) && isOursToSign(cluster, { node, host }, certificate)
      ? [{ path, authority, before, after, during: unique([...before, ...after]) }]
      : [];
  });
}

/** The host as it is once its certificates hold both. */
function withBothNames(host: Host, renamings: readonly Renaming[]): Host {
  const certificates = host.certificates.map((certificate) => ({
    ...certificate,
    names: renamings.find(({ path }) => path === certificate.path)?.during ?? certificate.names,
  }));
  return { ...host, certificates };
}

/** Restarts nothing: etcd reads its certificates at every handshake, and the API server restarts in its turn. */
export function signingStep(
  cluster: ClusterState,
  { node, host }: NodeWithHost,
  renamings: readonly Renaming[],
  phase: "during" | "after",
): Step[] {
  const edits = renamings
    .filter((one) => !sameItems(one[phase], phase === "during" ? one.before : one.during))
    .map(({ path, authority, [phase]: names }) => ({
      path,
      changes: [{ kind: "sign", authority, names } satisfies Signing],
    }));
  if (edits.length === 0) return [];
  const interim = phase === "during";
  const shown = interim ? host : withBothNames(host, renamings);
  const part: PartUpdate = {
    part: node.roles.includes("control-plane") ? "control-plane" : "etcd",
    purpose: interim
      ? "certify the new addresses beside the old ones"
      : "take the old addresses out of its certificates",
    details: edits.map((edit) => describeEdit(shown, edit)),
  };
  return [step(cluster, updateHost, { node: node.name, edits, restart: [], interim, parts: [part] })];
}
