import { basename, dirname, join } from "node:path";
import { namesOf } from "../../analyze/host/links.ts";
import { unique, uniqueBy } from "../../collections.ts";
import {
  type Link,
  moveReached,
  type Original,
  ORIGINALS_FILE,
  type Progress,
  PROGRESS_FILE,
  STATE_VERSION,
} from "../../formats/ledger.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { BYTES, hashOf, toUtf8 } from "../../formats/text.ts";
import type { Service } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import { widenPath } from "../../model/layout.ts";
import { RepairError } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { restartAround } from "../../scripts/services.ts";
import type { Run } from "../run.ts";
import { locate, type Location } from "./locate.ts";
import { DEFINE_REPLACE } from "./replace.ts";
import { originalAt, originalsOf, type Target, targetsOf, type Write } from "./targets.ts";

export interface HostChange {
  readonly writes: readonly Write[];
  /** By path, links to make in place of whatever is there. */
  readonly links?: Readonly<Record<string, Link>>;
  readonly restart: readonly Service[];
  /** Runs while the kubelet is stopped, after the files are in place. */
  readonly also?: Script;
  /** What it replaces kept a component from starting. */
  readonly broken?: boolean;
}

export function printBytes(content: string): Script {
  return sh`printf %s ${Buffer.from(content, BYTES).toString("base64")} | base64 -d`;
}

/** Gives a file other content, without a backup. It needs `DEFINE_REPLACE`. */
export function replaceFile(path: string, content: string): Script {
  return sh`${printBytes(content)} | replace ${path} ${hashOf(content)}`;
}

/** Writes one of our own small files in one piece. */
export function saveJson(path: string, value: unknown): Script {
  const partial = join(dirname(path), `${shortName(path)}.new`);
  return sh`
    mkdir -p ${dirname(path)} && printf '%s\n' ${JSON.stringify(value)} >${partial} && sync ${partial} &&
      mv -fT ${partial} ${path} || { rm -f ${partial}; exit 1; }`;
}

/** A file's own name may be as long as a name can be. */
function shortName(path: string): string {
  return `.kubemend-${hashOf(toUtf8(JSON.stringify(path))).slice(0, 16)}`;
}

const nextOf = (path: string): string => join(dirname(path), shortName(path));
const formerOf = (path: string): string => `${nextOf(path)}.old`;

/** The kubelet insists that its current certificate is a link, which it moves when it rotates. */
function withRotationLinks(
  host: Host,
  { writes, links = {} }: HostChange,
): Required<Pick<HostChange, "writes" | "links">> {
  const isRotated = ({ path, content, like }: Write): boolean =>
    path.endsWith("-current.pem") && content !== undefined && (like !== undefined || !(path in host.files));
  const firstOf = (path: string): string => `${dirname(path)}/${basename(path, "-current.pem")}-initial.pem`;
  return {
    writes: writes.map((write) => (isRotated(write) ? { ...write, path: firstOf(write.path) } : write)),
    links: {
      ...links,
      ...Object.fromEntries(writes.filter(isRotated).map(({ path }) => [path, { to: firstOf(path) }])),
    },
  };
}

/** One change to the file system, in the parts that the script runs at different times. */
interface Operation {
  readonly path: string;
  /** Leaves the file alone. */
  readonly stage: Script;
  readonly commit: Script;
  /** Readies `undo`, so that it needs no room. */
  readonly prepareUndo: Script;
  readonly undo: Script;
}

function writing({ path, real, hash, content, like, names }: Target, isKnown: boolean): Operation {
  const [next, former] = [nextOf(real), formerOf(real)];
  const isEdit = isKnown && !like;
  const attributes = (file: string): Script =>
    isEdit ? sh`` : sh`chown ${like?.owner ?? "0:0"} ${file}; chmod ${like?.mode ?? "600"} ${file}`;
  // A file that is mounted at another path too would keep its old content there.
  const put = (file: string): Script =>
    names.some((name) => name.real !== real) ? sh`overwrite ${file} ${path}` : sh`put ${file} ${real} ${path}`;
  return {
    path: real,
    stage: sh`
      ${hash ? sh`` : sh`(umask 022; mkdir -p ${dirname(real)})`}
      ${printBytes(content)} | fill ${next} ${hashOf(content)} ${isEdit ? [real] : []}
      ${attributes(next)}`,
    commit: sh`${[put(next), hash ? attributes(real) : sh``]}`,
    prepareUndo: hash ? sh`fill ${former} ${hash} ${real} <${real}` : sh``,
    undo: hash ? put(former) : sh`rm -f ${real}`,
  };
}

/** Removes a name, or makes it a link. */
function renaming({ path, inode, link: before }: Location, link?: Link): Operation {
  const [next, former] = [nextOf(path), formerOf(path)];
  const exists = inode ?? before;
  return {
    path,
    stage: link ? sh`(umask 022; mkdir -p ${dirname(path)})` : sh``,
    commit: link
      ? sh`ln ${link.hard ? "-fT" : "-fsT"} -- ${link.to} ${next}; mv -fT ${next} ${path}`
      : sh`rm -f ${path}`,
    prepareUndo: exists ? sh`rm -f ${former}; cp -a ${path} ${former}` : sh``,
    undo: exists ? sh`mv -fT ${former} ${path}` : sh`rm -f ${path}`,
  };
}

/** The copies come before their record, so that a recorded one is whole. */
function backUp(folder: string, kept: readonly Original[], found: readonly Original[]): Script {
  const files = uniqueBy([...kept, ...found], ({ path }) => path);
  const fresh = files.slice(kept.length);
  if (fresh.length === 0) return sh``;
  return sh`
    ${fresh.flatMap(({ path, hash }) => (hash ? sh`copy_whole ${path} ${`${folder}/files${path}`} ${hash}` : []))}
    ${saveJson(`${folder}/${ORIGINALS_FILE}`, { version: STATE_VERSION, files })}
    sync ${folder}`;
}

/** A service that rejects its new settings is not reloaded, and gets its old ones back. */
function validate({ name, check }: Service, index: number, operations: readonly Operation[], after: Script): Script {
  if (!check) return sh``;
  return sh`case "$failing " in *" "${index}" "*) ;; *) ${check} >/dev/null || {
    outcome='so the old files were put back'
    ${operations.toReversed().map(({ undo }) => sh`${undo} || outcome='and not all old files could be put back'`)}
    ${after}
    fail ${`${name} rejects its new settings, `}"$outcome"
  };; esac`;
}

function progressAhead(run: Run, host: Host, targets: readonly Target[], restart: readonly Service[]): Progress {
  const move = run.ledger?.moves.at(-1)?.id ?? 0;
  const records = targets.flatMap(({ path, real, names, content, rewound, besideMoves }) => {
    const hash = host.files[path]?.hash ?? "";
    const before = { hash, move: moveReached(host.progress.files[path], hash) ?? 0 };
    const after = { hash: hashOf(content), move: rewound ? 0 : besideMoves ? before.move : move };
    return [real, ...names.map((name) => name.path)].map((name) => [name, { before, after }] as const);
  });
  return {
    ...host.progress,
    files: { ...host.progress.files, ...Object.fromEntries(records) },
    restart: unique([...host.progress.restart, ...restart.map(({ name }) => name)]),
  };
}

/**
 * Changes a host's files and restarts their readers, in one script that runs to its end even if we are killed.
 * Every file is backed up first, and its hashes are recorded ahead of the write so that no move is applied twice.
 */
export async function changeHost(run: Run, name: string, change: HostChange): Promise<void> {
  const [host, connection] = [run.pool.host(name), run.pool.connection(name)];
  const { restart, also = sh`` } = change;
  const { writes, links } = withRotationLinks(host, change);
  const touched = unique([...writes.map(({ path }) => path), ...Object.keys(links)]);
  const paths = unique(touched.flatMap((path) => namesOf(host.files, path)));
  const { at, kept } = await locate(connection, run.folder, paths);
  const changed = (path: string): string => `${path} was changed by someone else during the run`;
  const stale = writes.find(
    ({ path, like }) => !like && path in host.files && host.files[path]?.hash !== at(path).hash,
  );
  if (stale) throw new RepairError(`${name}: ${changed(stale.path)}`);

  const known = paths.map(at);
  const targets = targetsOf(name, writes, known);
  for (const { path, overruled } of targets)
    for (const link of overruled) run.say(`  ${name}: ${link} is a link to ${path}, and stays one`);
  const removed = writes.flatMap(({ path, content }) => (content === undefined ? at(path) : []));
  const linking = (hard: boolean): Operation[] =>
    Object.entries(links).flatMap(([path, link]) => (Boolean(link.hard) === hard ? renaming(at(path), link) : []));
  // The last write may make a component count as installed, and a hard link needs its file.
  const operations = [
    ...linking(false),
    ...writes.flatMap(({ path, content }) => {
      const target = targets.find((one) => one.path === path);
      return content === undefined ? renaming(at(path)) : target ? writing(target, path in host.files) : [];
    }),
    ...linking(true),
  ];
  const originals = [
    ...[...removed, ...Object.keys(links).map(at)].map((location) => originalAt(location, known)),
    ...targets.flatMap((target) => originalsOf(target, touched)),
  ].map((original) => (change.broken ? { ...original, broken: true } : original));
  const ahead = progressAhead(run, host, targets, restart);
  const settled = {
    ...ahead,
    restart: ahead.restart.filter((pending) => !restart.some((service) => service.name === pending)),
  };
  const reload = touched.some((path) => path.includes("/systemd/") || path === "/etc/fstab")
    ? sh`systemctl daemon-reload`
    : sh``;
  const syncFolders = targets.length > 0 ? sh`sync ${unique(targets.map(({ real }) => dirname(real)))}` : sh``;
  const commit = sh`
    ${operations.map((one) => one.commit)}
    ${syncFolders}
    ${reload}
    ${also}
    ${restart.map((service, index) => validate(service, index, operations, reload))}`;
  await connection.run(sh`
    ${CHANGE_LOCK}
    ${widenPath(run.pool.distros)}
    ${DEFINE_REPLACE}
    tidy() { rm -f ${operations.flatMap(({ path }) => [nextOf(path), formerOf(path)])} || true; }; trap tidy EXIT
    ${originals.flatMap(({ path, hash }) => (hash ? sh`holds ${path} ${hash} || fail ${changed(path)}` : []))}
    ${backUp(run.folder, kept, originals)}
    ${operations.map(({ stage }) => stage)}
    ${restart.some(({ check }) => check) ? operations.map(({ prepareUndo }) => prepareUndo) : []}
    ${targets.length > 0 ? sh`sync ${targets.map(({ real }) => nextOf(real))}` : sh``}
    failing=; ${restart.map(({ check, checkIsAdvisory }, index) => (check && checkIsAdvisory ? sh`${check} >/dev/null 2>&1 || failing="$failing "${index}` : sh``))}
    ${saveJson(PROGRESS_FILE, ahead)}
    sync ${dirname(PROGRESS_FILE)}
    (${restartAround(restart, commit)}
    )
    ${saveJson(PROGRESS_FILE, settled)}`);
  for (const service of restart) run.stoppedAt.set(`${name} ${service.name}`, Date.now());
  await run.pool.read(name, {
    files: change.writes.flatMap(({ path, content }) => (content === undefined ? [] : path)),
  });
}
