// The line of its settings that a component's error is about, and the versions of that file that lack it.
import { diffLines } from "diff";
import { ownError } from "../../analyze/chain.ts";
import { changesFor } from "../../analyze/files/file-changes.ts";
import { asAtLastUp, formerHosts } from "../../analyze/host/former.ts";
import { cloningFor } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { withoutComments } from "../../formats/backends.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { parseFlags } from "../../formats/flags.ts";
import { rejectedFlag, withoutSecrets } from "../../formats/log-errors.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { linesOf, oneLine } from "../../formats/text.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Component, ComponentName } from "../../model/component.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import type { RestoreFiles } from "../../operations/files/restore-files.ts";
import { cloneFiles } from "./clone.ts";
import { copyOf } from "./copy.ts";

/** The line of a component's settings that its error is about. */
interface Offence {
  readonly path: string;
  readonly number: number;
  readonly line: string;
  /** The error itself says that this setting is wrong, so it needs no comparison. */
  readonly isPlain: boolean;
}

/** Another version of the file, and the step's part that would put it in place. */
interface Version {
  readonly label: string;
  readonly before: string;
  readonly after: string;
  readonly how: Pick<RestoreFiles, "asAtLastUp" | "edits" | "copy">;
}

const settingsOf = ({ name, definition, flags }: Component): string[] => [
  ...definition,
  ...present([name === "kubelet" ? flags.config : undefined]),
];

export function offencesIn(host: Host, component: Component, error: string): Offence[] {
  const flag = rejectedFlag(error)?.name;
  const words = new Set(error.match(/[\w./-]*\w/g)?.flatMap((word) => [word, word.replace(/^-+/, "")]));
  const lacksFile = /no such file|type check failed|permission denied|is a directory/.test(error);
  const all = settingsOf(component).flatMap((path) =>
    linesOf(host.files[path]?.content ?? "").flatMap((text, index): Offence[] => {
      const own = /^\s*[#;]/.test(text) ? [] : (text.match(/[\w./-]*\w/g) ?? []).map((word) => word.replace(/^-+/, ""));
      const isPlain = flag
        ? own.includes(flag)
        : lacksFile && own.some((word) => word.startsWith("/") && words.has(word));
      const isNamed = own.some(
        (word) => word !== component.name && /\w[-_/]\w|[a-z][A-Z]/.test(word) && words.has(word),
      );
      return isPlain || isNamed ? [{ path, number: index + 1, line: text.trim(), isPlain }] : [];
    }),
  );
  return all.sort((left, right) => Number(right.isPlain) - Number(left.isPlain));
}

/** The file at the last `up`, and as a sibling's would be on this host. */
export function versionsOf(
  cluster: ClusterState,
  { node, host }: NodeWithHost,
  { name, image }: Component,
  path: string,
): Version[] {
  const now = host.files[path]?.content ?? "";
  const last = formerHosts(cluster.observed, cluster.recorded, host).find(
    (one) => one.isCurrent && one.host === asAtLastUp(host),
  );
  const former = last?.host.files[path]?.content;
  const cloning = cloningFor(cluster, node, name);
  const source = cloning?.sourceNode;
  const isModel =
    source?.components[name]?.image === image &&
    path in (source?.files ?? {}) &&
    !ownError(cluster.observed.chains?.[source?.name ?? ""]?.traces, name);
  const files = cloning && isModel ? cloneFiles(cloning, [path]) : [];
  return present([
    last && former !== undefined
      ? { label: last.label, before: now, after: former, how: { asAtLastUp: [path] } }
      : undefined,
    ...files.map(
      ({ changes }) =>
        cloning && {
          label: cloning.sourceNode.name,
          before: applyTextChanges(now, changesFor({ cluster, node, host, path, nodeLists: false })),
          after: applyTextChanges(cloning.sourceNode.files[path]?.content ?? "", changes),
          how: { copy: copyOf(cloning, files) },
        },
    ),
  ]);
}

const mountsIn = (content: string): string =>
  JSON.stringify([readStaticPod(content)?.hostPaths, readStaticPod(content)?.mounts]);

const encryptionIn = (content: string): string | undefined => /encryption-provider-config[= ]\S+/.exec(content)?.[0];

/** Secrets that were encrypted since could not be read without that flag, so a version must have the same. */
export function mends({ before, after }: Version, { line }: Offence, error: string): boolean {
  const flag = rejectedFlag(error);
  if (flag?.unknown && flag.name in parseFlags(withoutComments(after).split(/[\s"'\\,]+/))) return false;
  const lacksLine = !linesOf(after).some((text) => text.trim() === line);
  const keepsEncryption = encryptionIn(before) === encryptionIn(after) || encryptionIn(line) !== undefined;
  return keepsEncryption && (lacksLine || (line.includes("/") && mountsIn(before) !== mountsIn(after)));
}

/** A flag that an upgrade has removed. A server's may be a mistyped one that matters, unless it worked as it is. */
export function withoutFlag(
  host: Host,
  name: ComponentName,
  error: string,
  { path }: Offence,
  versions: readonly Version[],
): Version | undefined {
  const { name: flag = "", unknown } = rejectedFlag(error) ?? {};
  const hasWorked = flag in (asAtLastUp(host)?.components[name]?.flags ?? {});
  const before = host.files[path]?.content ?? "";
  const changes: Change[] = [{ kind: "flag", name: flag }];
  const after = applyTextChanges(before, changes);
  const isSafe = unknown && (name === "kubelet" || hasWorked) && after !== before && versions.length === 0;
  return isSafe ? { label: "", before, after, how: { edits: [{ path, changes }] } } : undefined;
}

const MOST_LINES = 20;

export function difference({ before, after }: Version): string[] {
  const lines = diffLines(before, after).flatMap(({ added, removed, value }) =>
    added || removed
      ? linesOf(value).map((line) => `${added ? "+" : "-"} ${withoutSecrets(oneLine(line)).slice(0, 200)}`)
      : [],
  );
  return lines.length > MOST_LINES
    ? [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more lines`]
    : lines;
}
