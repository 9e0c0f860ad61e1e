import { basename, dirname } from "node:path";
import pLimit from "p-limit";
import { unique } from "../../collections.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { hashOf } from "../../formats/text.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import type { SoftwareToCopy } from "../../model/edits.ts";
import { widenPath } from "../../model/layout.ts";
import type { InstalledFile } from "../../model/software.ts";
import { listOf, messageOf } from "../../problem.ts";
import { exportImages, importImages, listImages } from "../../scripts/images.ts";
import { render } from "../files/render.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChangeOn } from "../permission.ts";
import { type Run, warn } from "../run.ts";

export interface CopySoftware {
  readonly node: string;
  readonly software: SoftwareToCopy;
  /** What needs it. Without one, it is a single image. */
  readonly purpose?: string;
}

export function describeSoftware({ programs, settings, units, images }: SoftwareToCopy): string[] {
  const bytes = programs.reduce((sum, file) => sum + file.bytes, 0);
  return [
    programs.length > 0 &&
      `${mebibytes(bytes)} of programs: ${unique(programs.map(({ path }) => basename(path))).join(", ")}`,
    settings.length > 0 && `settings, with the kernel's put into effect: ${settings.join(", ")}`,
    units.length > 0 && `start ${listOf(units)}`,
    images.length > 0 && `images: ${images.length}`,
  ].flatMap((detail) => detail || []);
}

const STREAMS = 3;
const REPORT_EVERY = 3000;

type Pipe = (source: Script, sink: Script) => Promise<unknown>;

/** Lends `use` a way to stream from the sibling to the newcomer, and says how far that has come. */
async function streaming(
  run: Run,
  { node, software }: CopySoftware,
  what: string,
  use: (pipe: Pipe) => Promise<unknown>,
): Promise<void> {
  let bytes = 0;
  async function* counted(source: Script): AsyncGenerator<Buffer> {
    for await (const chunk of run.pool.connection(software.from).read(sh`${[widenPath(run.pool.distros), source]}`)) {
      bytes += chunk.length;
      yield chunk;
    }
  }
  const report = (): void => run.say(`  ${node}: copied ${Math.round(bytes / MEBIBYTE)} ${what} from ${software.from}`);
  const timer = setInterval(report, REPORT_EVERY);
  await use((source, sink) =>
    run.pool.connection(node).run(sh`${[widenPath(run.pool.distros), sink]}`, { input: counted(source) }),
  ).finally(() => clearInterval(timer));
  report();
}

/** The checksum travels ahead of the content, and the program gets its name only once that matches. */
function copyProgram(run: Run, pipe: Pipe, { path, mode }: InstalledFile): Promise<unknown> {
  return pipe(
    sh`sha256sum <${path}; cat ${path}`,
    sh`
      path=${path}; partial=\${path%/*}/.kubemend-${hashOf(path).slice(0, 16)}
      umask 022; mkdir -p "\${path%/*}"
      read -r sum _
      cat >"$partial" && [ "$(sha256sum <"$partial")" = "$sum  -" ] || {
        rm -f "$partial"; echo "$path arrived damaged, or the disk is full" >&2; exit 1
      }
      chmod ${mode} "$partial"; sync "$partial"; mv "$partial" "$path"
      (umask 077; mkdir -p ${run.folder}; printf '%s\n' "$path" >>${`${run.folder}/files.created`})`,
  );
}

async function copyPrograms(run: Run, step: CopySoftware): Promise<void> {
  const { programs } = step.software;
  const links = programs.filter(({ target }) => programs.some(({ path }) => path === target));
  const files = programs.filter((file) => !links.includes(file)).toSorted((a, b) => b.bytes - a.bytes);
  const total = mebibytes(files.reduce((sum, { bytes }) => sum + bytes, 0));
  await streaming(run, step, `of ${total} of programs`, (pipe) =>
    pLimit(STREAMS).map(files, (file) => copyProgram(run, pipe, file)),
  );
  const linking = links.map(({ path, target = "" }) => sh`mkdir -p ${dirname(path)}; ln -s ${target} ${path}`);
  await run.pool.connection(step.node).run(sh`umask 022; ${[sh`:`, ...linking]}`);
}

// A module may be built in, and a setting may not exist in this kernel. The kubelet says so if it matters.
const TUNE_KERNEL = sh`
  for module in $(cat /etc/modules-load.d/*.conf 2>/dev/null | grep -v '^[#;]'); do modprobe -q -- "$module" || true; done
  sysctl -q --system >/dev/null 2>&1 || true`;

async function copySettings(run: Run, node: string, { from, settings }: SoftwareToCopy): Promise<void> {
  const source = await run.pool.read(from, { files: settings });
  const edits = settings.filter((path) => path in source.files).map((path) => ({ path, changes: [] }));
  await changeHost(run, node, { writes: await render(run, source, edits, true), restart: [], also: TUNE_KERNEL });
}

async function copyImages(run: Run, step: CopySoftware): Promise<void> {
  const { runtime, images } = step.software;
  const present = await run.pool.connection(step.node).run(sh`${[widenPath(run.pool.distros), listImages(runtime)]}`);
  const missing = images.filter((image) => !present.split("\n").includes(image));
  if (missing.length === 0) return;
  await streaming(run, step, "MiB of images", (pipe) => pipe(exportImages(runtime, missing), importImages(runtime)));
}

/** Brings a host the programs, settings and images that its sibling has as loose files. */
export const copySoftware: Operation<CopySoftware> = {
  name: "copy-software",
  describe: ({ node, software, purpose }, cluster) =>
    purpose
      ? onNode(
          cluster,
          node,
          "host",
          `copy from ${software.from} what it lacks for ${purpose}`,
          describeSoftware(software),
        )
      : onNode(cluster, node, "host", `copy the image ${listOf(software.images)} from ${software.from}`),
  permissions: ({ node, software: { from, settings, programs, units, images } }) => [
    ...[...settings, ...programs.map(({ path }) => path)].map((path) =>
      toChangeOn(node, `copy ${path} from ${from}`, { software: path, from }),
    ),
    ...units.map((unit) => toChangeOn(node, `enable ${unit}`, { enable: unit })),
    ...(images.length > 0 ? [toChangeOn(node, `copy images from ${from}`, { images: from })] : []),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files: ({ node, software }, preview) =>
    preview.copy(
      node,
      { name: software.from, saved: false },
      software.settings.map((path) => ({ path, changes: [] })),
    ),
  async run(run, step) {
    const { node, software } = step;
    if (software.settings.length > 0) await copySettings(run, node, software);
    if (software.programs.length > 0) await copyPrograms(run, step);
    if (software.units.length > 0) await run.pool.connection(node).run(sh`systemctl enable -q --now ${software.units}`);
    if (software.images.length === 0) return;
    if (!step.purpose) return copyImages(run, step);
    // Without them a host that has a registry still works, so a failure here only warns.
    await copyImages(run, step).catch((error: unknown) =>
      warn(run, `${node} has to pull its images, since they could not be copied. ${messageOf(error)}`),
    );
  },
};
