import { dueAuthorities } from "../../analyze/files/authorities.ts";
import { reloadsCertificates } from "../../analyze/files/certificates.ts";
import { isMistyped, type Reissue, reissues } from "../../analyze/files/issuing.ts";
import type { Evidence } from "../../analyze/health.ts";
import { ADMIN, type LostFile, lostFiles } from "../../analyze/host/needed-files.ts";
import { present, unique, uniqueBy } from "../../collections.ts";
import { RUNS_FOLDER } from "../../formats/ledger.ts";
import { isInside } from "../../formats/paths.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { type ComponentName, partOf } from "../../model/component.ts";
import { type Host, type NodeWithHost, runsSteadily } from "../../model/host.ts";
import { restoreFiles } from "../../operations/files/restore-files.ts";
import { step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import {
  keptComponents,
  leftToOperator,
  partsOn,
  readersOn,
  restorable,
  toRestartIfDown,
  toRestoreHost,
} from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

/** "A and B are missing; C is empty". A whole folder is not spelled out. */
function describeDefects(files: readonly Pick<LostFile, "path" | "defect">[]): string {
  const groups = Map.groupBy(
    uniqueBy(files, ({ path }) => path),
    ({ defect }) => defect,
  );
  return [...groups]
    .map(([defect, same]) => {
      const paths = same.map(({ path }) => path).sort();
      if (paths.length === 1) return `${paths[0]} ${defect}`;
      const named = paths.length > 4 ? [...paths.slice(0, 3), `${paths.length - 3} more files`] : paths;
      return `${listOf(named)} ${defect.replace(/^(is|does|holds)/, (verb) => ({ is: "are", does: "do" })[verb] ?? "hold")}`;
    })
    .join("; ");
}

function evidenceOf(node: string, files: readonly Pick<LostFile, "path" | "defect">[]): Evidence[] {
  return uniqueBy(files, ({ path }) => path).map(({ path, defect }) => ({ node, source: path, saw: `it ${defect}` }));
}

/** A container goes on seeing the folder that was removed, and not the one that is made in its place. */
function hasLostMount(host: Host, name: ComponentName, lost: readonly Pick<LostFile, "path" | "defect">[]): boolean {
  const missing = lost.filter(({ defect }) => defect === "is missing").map(({ path }) => path);
  return (host.components[name]?.mounts ?? []).some((mount) => {
    const inside = unique([...missing, ...Object.keys(host.files)]).filter((path) => isInside(path, mount.path));
    return inside.length > 0 && inside.every((path) => missing.includes(path));
  });
}

function mending(
  cluster: ClusterState,
  { node: { name: node }, host }: NodeWithHost,
  possible: readonly Reissue[],
): Detection[] {
  const { putBack = [] } = host;
  const [issue, pointers] = [possible.flatMap((one) => one.issue), possible.flatMap((one) => one.pointers)];
  const lost = [...putBack, ...possible.flatMap((one) => one.lost)];
  if (lost.length === 0) return [];
  const made = unique([
    ...issue.flatMap(({ path, keyPath, newKey }) => (newKey ? [path, keyPath] : path)),
    ...pointers.map(({ path }) => path),
  ]);
  const details = [
    ...putBack.map(({ path, source }) => `${path}: put back from ${source}`),
    ...issue.map(({ path, keyPath, commonName, names, newKey, server }) =>
      [
        `${path}: issue it for ${commonName}`,
        names.length > 0 && `valid for ${names.join(" ")}`,
        server && `to dial ${server}`,
        newKey && (keyPath === path ? "with a new key" : `with a new key in ${keyPath}`),
      ]
        .filter(Boolean)
        .join(", "),
    ),
    ...pointers.map(({ path, server }) => `${path}: write it anew, to dial ${server}`),
  ];
  const authoritiesUntil = Object.fromEntries(dueAuthorities(cluster).map(({ id, notAfter = 0 }) => [id, notAfter]));
  const components = unique(lost.map(({ component }) => component));
  const count = putBack.length + made.length;
  const purpose = `make up for ${count === 1 ? "1 file" : `${count} files`}`;
  const part = partOf(components.find((name) => name !== "etcd") ?? "etcd");
  const restoring = step(cluster, restoreFiles, {
    node,
    part,
    purpose,
    details,
    putBack,
    issue,
    pointers,
    authoritiesUntil,
  });
  const renewed = possible
    .flatMap((one) => one.lost)
    .filter((one) => one.setting !== ADMIN && !reloadsCertificates(host, one.component));
  const readers = unique([
    ...components,
    ...readersOn(
      host,
      lost.map(({ path }) => path),
    ),
  ]);
  const outdated = unique([
    ...renewed.map(({ component }) => component),
    ...readers.filter((name) => hasLostMount(host, name, lost)),
  ]);
  return [
    {
      node,
      message: `${node}: ${describeDefects(lost)}.`,
      evidence: evidenceOf(node, lost),
      breaks: partsOn(node, readers),
      wants: [
        toRestoreHost(restoring),
        { want: "leaveOut", node, paths: made },
        ...outdated.map((service): Intent => ({ want: "restart", node, service })),
        ...readers.filter((name) => !runsSteadily(host, name)).map((name) => toRestartIfDown(node, name)),
      ],
    },
  ];
}

function beyondMending(
  { observed }: ClusterState,
  node: string,
  lost: readonly LostFile[],
  obstacles: readonly string[],
): Detection[] {
  if (lost.length === 0) return [];
  const { file, fault } = observed.lastBackup ?? {};
  const why = [
    ...unique(obstacles),
    "no sibling or backup has a copy that fits",
    ...(fault ? [`${file} cannot be read: ${fault}`] : []),
  ];
  const remedy = `Put it back, or put a file of \`kubemend backup\` into the project's folder. If an earlier run changed it, ${RUNS_FOLDER} has a copy.`;
  const breaks = partsOn(
    node,
    lost.flatMap(({ component, setting }) => (setting === ADMIN ? [] : component)),
  );
  return [
    {
      ...leftToOperator(node, `${describeDefects(lost)}, and ${why.join("; ")}.`, remedy),
      evidence: evidenceOf(node, lost),
      breaks,
    },
  ];
}

export const fileLost: Cause = {
  reason: "FileLost",
  manual: {
    sees: "a certificate, key, kubeconfig, manifest or file of settings is missing, empty, unreadable or mismatched",
    does: "[issues or puts back just those](lost-files.md)",
  },
  detect: (cluster, earlier) =>
    restorable(cluster).flatMap((target) => {
      const { node, host } = target;
      const rejected = earlier.flatMap(({ breaks = [] }) => breaks).filter((part) => part.node === node.name);
      const components = keptComponents(cluster, target);
      const isOurs = (one: LostFile): boolean => !isMistyped(cluster, host, one.path);
      const all = reissues(cluster, target, components).filter(({ lost }) => lost.every(isOurs));
      const possible = all.filter(({ obstacle }) => !obstacle);
      const made = possible.flatMap(({ issue }) => issue.flatMap(({ path, keyPath }) => [path, keyPath]));
      const left = [...lostFiles(host), ...all.flatMap(({ lost }) => lost)].filter(
        (one) =>
          components.includes(one.component) &&
          !rejected.some(({ link }) => link === one.component) &&
          !made.includes(one.path) &&
          !possible.some(({ lost }) => lost.some(({ path }) => path === one.path)),
      );
      return [
        ...mending(cluster, target, possible),
        ...beyondMending(cluster, node.name, left, present(all.map(({ obstacle }) => obstacle))),
      ];
    }),
};
