import { sh } from "../../formats/shell.ts";
import type { HostPart } from "../../model/component.ts";
import type { Copy } from "../../model/edits.ts";
import { renderCopy } from "../files/render.ts";
import type { Write } from "../files/targets.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChangeOn, toCopy } from "../permission.ts";
import type { Run } from "../run.ts";

export interface Install {
  readonly node: string;
  readonly copy: Copy;
  readonly part: HostPart;
  readonly purpose: string;
  readonly details?: readonly string[];
}

export async function installCopy(run: Run, node: string, copy: Copy, writes: readonly Write[]): Promise<void> {
  const also = sh`
    ${copy.folders.map((folder) => sh`(umask 022; mkdir -p ${folder})`)}
    ${copy.emptyFiles.map((path) => sh`touch ${path}`)}
    ${Object.entries(copy.links ?? {}).map(([path, to]) => sh`[ -e ${path} ] || ln -sfT ${to} ${path}`)}
    ${copy.enable.map((unit) => sh`systemctl is-enabled -q ${unit} || systemctl enable -q ${unit}`)}`;
  await changeHost(run, node, { writes, restart: copy.start, also });
}

/** Gives a host another's files, changed on the way, and starts what they define. */
export const install: Operation<Install> = {
  name: "install",
  describe: ({ node, part, purpose, details }, cluster) => onNode(cluster, node, part, purpose, details),
  permissions: ({ node, copy }) => [toChangeOn(node, "install", { install: true }), ...toCopy(node, copy)],
  needsBackup: unlessWorker,
  downtime: none,
  files: ({ node, copy }, preview) => preview.copy(node, copy.sourceNode, copy.files),
  async run(run, { node, copy }) {
    await installCopy(run, node, copy, await renderCopy(run, copy));
  },
};
