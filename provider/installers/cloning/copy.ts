import { addressesOf, type Cloning, sourceNodeOf } from "../../analyze/source-node.ts";
import { unique } from "../../collections.ts";
import { holdsKeyOf, usualKeyPaths } from "../../formats/certificate.ts";
import { applyTextChanges } from "../../formats/change.ts";
import { parseFlags } from "../../formats/flags.ts";
import type { Copy, FileEdit } from "../../model/edits.ts";
import { componentsOf, fileWithFlag } from "../../model/host.ts";
import { listOf } from "../../problem.ts";
import { fieldsHolding } from "./own-fields.ts";

/** systemd does not start a unit whose working directory is missing. */
function workingFolders({ sourceNode }: Cloning, files: readonly FileEdit[]): string[] {
  return files.flatMap(({ path }) => sourceNode.files[path]?.content.match(/(?<=^WorkingDirectory=)\/\S+/gm) ?? []);
}

/**
 * A worker gets no CA's key, and an etcd host not that of Kubernetes, even where one CA signs for both.
 * Keys are told by their content too, since a copy may lie beside the original under any name.
 */
function isWithheld({ sourceNode, node }: Cloning, path: string): boolean {
  const content = sourceNode.files[path]?.content ?? "";
  if (node.roles.includes("control-plane")) return false;
  return sourceNode.authorities
    .filter(({ id }) => !node.roles.includes("etcd") || id === sourceNode.cluster)
    .some(
      (ca) => usualKeyPaths(ca.path).includes(path) || holdsKeyOf(content, sourceNode.files[ca.path]?.content ?? ""),
    );
}

export function copyOf(cloning: Cloning, wanted: readonly FileEdit[], rest: Partial<Copy> = {}): Copy {
  const files = wanted.filter(({ path, from }) => !isWithheld(cloning, from ?? path));
  const folders = unique([...(rest.folders ?? []), ...workingFolders(cloning, files)]);
  return { sourceNode: sourceNodeOf(cloning), files, emptyFiles: [], enable: [], start: [], ...rest, folders };
}

const USUAL =
  /^\/etc\/(kubernetes\/(pki\/|ssl\/|manifests\/|[\w-]+\.(conf|kubeconfig)$)|ssl\/etcd\/)|^\/var\/lib\/kubelet\//;

/** Where the newcomer's files lead to etcd, and where still to the sibling. */
function dialled({ cluster, sourceNode }: Cloning, { path, from, changes }: FileEdit): string[] {
  if (!Object.values(sourceNode.components).some(({ files }) => files.includes(path))) return [];
  const content = applyTextChanges(sourceNode.files[from ?? path]?.content ?? "", changes);
  const isApiServers = path === fileWithFlag(sourceNode, "kube-apiserver", "etcd-servers");
  const servers = isApiServers ? parseFlags(content.split(/[\s"'\\]+/))["etcd-servers"] : undefined;
  const addresses = addressesOf(cluster, sourceNode);
  const kept = unique(fieldsHolding(content, addresses).map(({ name }) => name)).filter(
    (name) => name !== "--etcd-servers",
  );
  return [
    ...(servers ? [`--etcd-servers=${servers}`] : []),
    ...(kept.length > 0 ? [`${path} keeps ${sourceNode.name}'s address in ${listOf(kept)}`] : []),
  ];
}

/** A copy in a few lines. For a blank host, only the files that not every cluster has are named. */
export function describeCopy(cloning: Cloning, { files, enable }: Copy): string[] {
  const { sibling, node, host } = cloning;
  const isBlank = componentsOf(host).length === 0;
  const signed = files.filter(({ changes }) => changes.some(({ kind }) => kind === "sign")).length;
  return [
    `${files.length === 1 ? "1 file" : `${files.length} files`}, ${sibling.address} => ${node.address}${signed > 0 ? `, ${signed} with a new key and certificate` : ""}`,
    ...files.filter(({ path }) => !isBlank || !USUAL.test(path)).map(({ path }) => `with ${path}`),
    ...(isBlank ? [] : enable.map((unit) => `enable ${unit}`)),
    ...files.flatMap((file) => dialled(cloning, file)),
  ];
}
