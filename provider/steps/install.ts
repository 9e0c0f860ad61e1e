import { sh } from "../formats/shell.ts";
import type { Copy } from "../model/edits.ts";
import { renderCopy } from "../operations/files/render.ts";
import { changeHost, type Write } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import type { StepOf } from "../plan/step.ts";

export async function installCopy(run: Run, node: string, copy: Copy, writes: readonly Write[]): Promise<void> {
  const also = sh`
    ${copy.folders.map((folder) => sh`(umask 022; mkdir -p ${folder})`)}
    ${copy.emptyFiles.map((path) => sh`touch ${path}`)}
    ${copy.enable.map((unit) => sh`systemctl is-enabled -q ${unit} || systemctl enable -q ${unit}`)}`;
  await changeHost(run, node, { writes, restart: copy.start, also });
}

export async function install(run: Run, { node, copy }: StepOf<"install">): Promise<void> {
  await installCopy(run, node, copy, await renderCopy(run, copy));
}
