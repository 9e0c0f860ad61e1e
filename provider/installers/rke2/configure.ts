import { describeEdit } from "../../analyze/files/describe.ts";
import { accessLike } from "../../analyze/files/key-files.ts";
import { setSetting } from "../../formats/settings.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { FileEdit, SourceNode } from "../../model/edits.ts";
import type { FilePreview } from "../../operations/file-preview.ts";
import { render, sourceHostOf } from "../../operations/files/render.ts";
import { changeHost } from "../../operations/files/write.ts";
import type { Run } from "../../operations/run.ts";
import { listOf } from "../../problem.ts";
import { fileFor } from "./config.ts";
import { settingsFor, tokenFor } from "./inherit.ts";
import type { Unit } from "./paths.ts";

/** Gives a host's files what they need before RKE2 starts. */
export async function configure(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  const host = run.pool.host(node);
  const contents = new Map((await render(run, host, setup.edits)).map(({ path, content }) => [path, content]));
  // A live server's files have followed this run's moves by now.
  const source = setup.sourceNode?.saved
    ? sourceHostOf(run, setup.sourceNode)
    : run.pool.hosts[setup.sourceNode?.name ?? ""];
  const shared = source ? Object.entries(settingsFor(source, unit, run.spec, host)) : [];
  const secret = source ? tokenFor(source, unit) : run.pool.credentials.token;
  const token = secret && setup.token ? [["token", secret] as const] : [];
  for (const [name, value] of [...token, ...shared.filter(([key]) => setup.settings.includes(key))]) {
    const path = fileFor(host, name);
    contents.set(path, setSetting(contents.get(path) ?? host.files[path]?.content ?? "", name, value));
  }
  const copies = setup.files.flatMap((path) => {
    const file = source?.files[path];
    return file ? { path, content: file.content, like: accessLike(source, path, file) } : [];
  });
  const writes = [...[...contents].map(([path, content]) => ({ path, content })), ...copies];
  if (writes.length > 0) await changeHost(run, node, { writes, restart: [] });
}

export function describeSetup(
  { observed }: ClusterState,
  node: string,
  { edits, sourceNode, token, settings, files }: Setup,
): string[] {
  const host = observed.hosts[node];
  const taken = [...(token ? ["the token"] : []), ...settings, ...files];
  return [
    ...edits.flatMap((edit) => (host ? describeEdit(host, edit) : [])),
    ...(taken.length > 0 ? [`from ${sourceNode?.name ?? "the stack"}: ${listOf(taken)}`] : []),
  ];
}

export function previewSetup(
  preview: FilePreview,
  { observed, spec }: ClusterState,
  node: string,
  unit: Unit,
  setup: Setup,
): void {
  const { edits, sourceNode, token, settings, files } = setup;
  preview.edit(node, edits);
  const [host, source] = [observed.hosts[node], sourceNode && preview.sourceNode(sourceNode)];
  if (!host) return;
  const shared = Object.entries(source ? settingsFor(source, unit, spec, host) : {}).filter(([name]) =>
    settings.includes(name),
  );
  for (const [name, value] of [...(token ? [["token", ""] as const] : []), ...shared])
    preview.rewrite(node, fileFor(host, name), (content) => setSetting(content, name, value));
  preview.edit(
    node,
    files.map((path) => ({ path, changes: [] })),
    source,
  );
}

/** What a host's files need before RKE2 starts. It names secrets, and holds none. */
export interface Setup {
  readonly edits: readonly FileEdit[];
  /** The server from which the rest comes. */
  readonly sourceNode?: SourceNode;
  readonly token: boolean;
  readonly settings: readonly string[];
  readonly files: readonly string[];
}
