import { unique } from "../../collections.ts";
import type { Copy, FileEdit } from "../step.ts";
import { type Cloning, templateOf } from "./template.ts";

/** systemd does not start a unit whose working directory is missing. */
function workingFolders({ template }: Cloning, files: readonly FileEdit[]): string[] {
  return files.flatMap(({ path }) => template.files[path]?.content.match(/(?<=^WorkingDirectory=)\/\S+/gm) ?? []);
}

export function copyOf(cloning: Cloning, files: readonly FileEdit[], rest: Partial<Copy> = {}): Copy {
  const folders = unique([...(rest.folders ?? []), ...workingFolders(cloning, files)]);
  return { template: templateOf(cloning), files, emptyFiles: [], enable: [], start: [], ...rest, folders };
}

const USUAL =
  /^\/etc\/(kubernetes\/(pki\/|ssl\/|manifests\/|[\w-]+\.(conf|kubeconfig)$)|ssl\/etcd\/)|^\/var\/lib\/kubelet\//;

/** A copy in a few lines. Only the files that not every cluster has are named. */
export function describeCopy({ sibling, node }: Cloning, { files }: Copy): string[] {
  const signed = files.filter(({ changes }) => changes.some(({ kind }) => kind === "sign")).length;
  return [
    `${files.length} files, ${sibling.address} => ${node.address}${signed > 0 ? `, ${signed} with a new key and certificate` : ""}`,
    ...files.filter(({ path }) => !USUAL.test(path)).map(({ path }) => `with ${path}`),
  ];
}
