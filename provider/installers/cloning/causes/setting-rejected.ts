import { diffLines } from "diff";
import { ownError, works } from "../../../analyze/chain.ts";
import { changesFor } from "../../../analyze/files/file-changes.ts";
import { isMistyped } from "../../../analyze/files/issuing.ts";
import { asAtLastUp, formerHosts } from "../../../analyze/host/former.ts";
import { lostFiles } from "../../../analyze/host/needed-files.ts";
import { cloningFor } from "../../../analyze/source-node.ts";
import { present } from "../../../collections.ts";
import {
  type Cause,
  type Detection,
  type Intent,
  keptComponents,
  leftToOperator,
  partsOn,
  restorable,
  toRestartIfDown,
  toRestoreHost,
} from "../../../diagnose/finding.ts";
import { withoutComments } from "../../../formats/backends.ts";
import { applyTextChanges, type Change } from "../../../formats/change.ts";
import { parseFlags } from "../../../formats/flags.ts";
import { rejectedFlag, withoutSecrets } from "../../../formats/log-errors.ts";
import { readStaticPod } from "../../../formats/static-pod.ts";
import { linesOf, oneLine } from "../../../formats/text.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import { type Component, type ComponentName, partOf } from "../../../model/component.ts";
import type { Host, NodeWithHost } from "../../../model/host.ts";
import { type RestoreFiles, restoreFiles } from "../../../operations/files/restore-files.ts";
import { step } from "../../../operations/operation.ts";
import { cloneFiles } from "../clone.ts";
import { copyOf } from "../copy.ts";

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

function offencesIn(host: Host, component: Component, error: string): Offence[] {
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
function versionsOf(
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
function mends({ before, after }: Version, { line }: Offence, error: string): boolean {
  const flag = rejectedFlag(error);
  if (flag?.unknown && flag.name in parseFlags(withoutComments(after).split(/[\s"'\\,]+/))) return false;
  const lacksLine = !linesOf(after).some((text) => text.trim() === line);
  const keepsEncryption = encryptionIn(before) === encryptionIn(after) || encryptionIn(line) !== undefined;
  return keepsEncryption && (lacksLine || (line.includes("/") && mountsIn(before) !== mountsIn(after)));
}

/** A flag that an upgrade has removed. A server's may be a mistyped one that matters, unless it worked as it is. */
function withoutFlag(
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

function difference({ before, after }: Version): string[] {
  const lines = diffLines(before, after).flatMap(({ added, removed, value }) =>
    added || removed
      ? linesOf(value).map((line) => `${added ? "+" : "-"} ${withoutSecrets(oneLine(line)).slice(0, 200)}`)
      : [],
  );
  return lines.length > MOST_LINES
    ? [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more lines`]
    : lines;
}

interface Rejection extends Pick<Detection, "evidence" | "breaks" | "details"> {
  readonly node: string;
  readonly found: string;
  /** What the stack has to say, and what is wanted then. */
  readonly offer?: { readonly consent: string; readonly wants: readonly Intent[] };
}

function rejectionOn(cluster: ClusterState, target: NodeWithHost, component: Component): Rejection[] {
  const {
    node: { name: node },
    host,
  } = target;
  const { name } = component;
  const error = works(cluster.observed, { node, link: name })
    ? undefined
    : ownError(cluster.observed.chains?.[node]?.traces, name);
  const lost = [...lostFiles(host), ...(host.putBack ?? [])].filter(
    (one) => one.component === name || error?.includes(one.path),
  );
  if (!error || (!rejectedFlag(error) && lost.some(({ path }) => !isMistyped(cluster, host, path)))) return [];
  const candidates = offencesIn(host, component, error).map((offence) => {
    const versions = versionsOf(cluster, target, component, offence.path).filter((version) =>
      mends(version, offence, error),
    );
    return { offence, version: versions[0] ?? withoutFlag(host, name, error, offence, versions) };
  });
  const { offence, version } =
    candidates.find((one) => one.version) ?? candidates.find((one) => one.offence.isPlain) ?? {};
  if (!offence) return [];
  const { path, number } = offence;
  const found = `${name} does not start with line ${number} of ${path}: ${error}.`;
  const seen = { evidence: [{ node, source: `${name}'s log`, saw: error }], breaks: partsOn(node, [name]) };
  if (!version) return [{ node, found, ...seen }];
  const purpose = version.label ? `put ${path} back from ${version.label}` : `take that flag out of ${path}`;
  const details = [`The difference, to ${purpose}:`, ...difference(version)];
  // With the file's hash in it, the consent does not pass to a later edit.
  const consent = `${node}/${name}/${host.files[path]?.hash.slice(0, 8)}`;
  const putting = step(cluster, restoreFiles, { node, part: partOf(name), purpose, details: [], ...version.how });
  const leaving: Intent = { want: "leaveOut", node, paths: version.how.copy ? [path] : [] };
  return [
    {
      node,
      found,
      ...seen,
      details,
      offer: { consent, wants: [toRestoreHost(putting), leaving, toRestartIfDown(node, name)] },
    },
  ];
}

/** The owner may have meant the edit, so it is undone only once the stack says so. */
export const settingRejected: Cause = {
  reason: "SettingRejected",
  manual: {
    sees: "a flag or a mount keeps a component from starting",
    does: "shows the line and the difference; [puts it back](rejected-setting.md) once the stack says so",
  },
  detect(cluster) {
    const found = restorable(cluster).flatMap((target) =>
      keptComponents(cluster, target).flatMap((name) =>
        present([target.host.components[name]]).flatMap((one) => rejectionOn(cluster, target, one)),
      ),
    );
    const given = cluster.spec.putBack?.split(/[\s,]+/) ?? [];
    const line = `kubemend:putBack: ${found.flatMap(({ offer }) => offer?.consent ?? []).join()}`;
    const how = cluster.spec.putBack
      ? "change this key in the stack file"
      : "add this line to the stack file, under `config:`";
    return found.map(({ node, found, offer, ...seen }) => {
      const remedy = offer
        ? `Correct it or, to have the difference undone, ${how}:\n  ${line}`
        : "Correct that line. No earlier version and no sibling shows how it should be.";
      return {
        ...leftToOperator(node, found, remedy),
        ...seen,
        ...(offer && given.includes(offer.consent) && { wants: offer.wants }),
      };
    });
  },
};
