import { applyTextChanges } from "../formats/change.ts";
import type { FileEdit, SourceNode } from "../model/edits.ts";
import type { Host } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";

/** A file as the steps so far would leave it. Its contents may hold secrets. */
export interface PreviewedFile {
  /** Missing for a file on this machine. */
  readonly node?: string;
  readonly path: string;
  readonly before?: string;
  /** Missing once it is set aside. */
  after?: string;
  /** What it starts as a copy of. The content of some is read only by the run. */
  source?: { readonly label: string; readonly content?: string };
  /** The names in its certificate, if that is signed again. */
  signed?: { readonly before: readonly string[]; readonly after: readonly string[] };
  newKey?: boolean;
}

/** The files that a plan touches, changed on paper. */
export class FilePreview {
  readonly #observed: Observed;
  readonly #drafts = new Map<string, PreviewedFile>();

  constructor(observed: Observed) {
    this.#observed = observed;
  }

  get all(): PreviewedFile[] {
    return [...this.#drafts.values()];
  }

  /** `before` is for files that are not among the host's facts. */
  open(
    node: string | undefined,
    path: string,
    before = this.#observed.hosts[node ?? ""]?.files[path]?.content,
  ): PreviewedFile {
    const key = JSON.stringify([node, path]);
    const draft = this.#drafts.get(key) ?? { node, path, before, after: before };
    this.#drafts.set(key, draft);
    return draft;
  }

  rewrite(node: string | undefined, path: string, change: (content: string) => string, before?: string): void {
    const draft = this.open(node, path, before);
    draft.after = change(draft.after ?? "");
  }

  sourceNode({ name, saved }: SourceNode): Host | undefined {
    return saved ? this.#observed.snapshot?.hosts.find((host) => host.name === name) : this.#observed.hosts[name];
  }

  copy(node: string, sourceNode: SourceNode, files: readonly FileEdit[]): void {
    this.edit(node, files, this.sourceNode(sourceNode));
  }

  /** With a `sourceNode`, each file starts as a copy of that host's. */
  edit(node: string, edits: readonly FileEdit[], sourceNode?: Host): void {
    const origin = sourceNode ?? this.#observed.hosts[node];
    for (const { path, from = path, changes } of edits) {
      const draft = this.open(node, path);
      if (sourceNode || from !== path) {
        const content = origin?.files[from]?.content;
        draft.source = { label: from === path ? `${origin?.name}` : `${from} on ${origin?.name}`, content };
        draft.after = content;
      }
      const isRemoved = changes.some(({ kind }) => kind === "set-aside");
      draft.after = isRemoved ? undefined : applyTextChanges(draft.after ?? "", changes);
      const signing = changes.findLast((change) => change.kind === "sign");
      if (!signing) continue;
      const { names = [], commonName = "" } = origin?.certificates.find((one) => one.path === from) ?? {};
      draft.signed = {
        before: [`CN=${commonName}`, ...names],
        after: [`CN=${signing.commonName ?? commonName}`, ...signing.names],
      };
      if (signing.newKeyAt) this.open(node, signing.newKeyAt).newKey = true;
    }
  }
}
