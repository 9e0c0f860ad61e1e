import { basename, dirname } from "node:path";
import { restartAround } from "../clients/services.ts";
import { type Script, sh } from "../clients/shell.ts";
import { unique } from "../collections.ts";
import { moveReached, type Progress, PROGRESS_FILE } from "../formats/ledger.ts";
import { BYTES, hashOf } from "../formats/text.ts";
import type { HostFacts, HostFile, Service } from "../survey/facts.ts";
import { WIDEN_PATH } from "../survey/probe.ts";
import type { Run } from "./context.ts";
import { CHANGE_LOCK } from "./lock.ts";

export interface Write {
  readonly path: string;
  /** Without content, the file is set aside. */
  readonly content?: string;
  /** For a file that the host does not have yet. */
  readonly like?: Pick<HostFile, "mode" | "owner">;
  /** It is put back as it was, so it has followed no move. */
  readonly rewound?: boolean;
}

export interface HostChange {
  readonly writes: readonly Write[];
  readonly restart: readonly Service[];
  /** Runs while the kubelet is stopped, after the files are in place. */
  readonly also?: Script;
}

export function printBytes(content: string): Script {
  return sh`printf %s ${Buffer.from(content, BYTES).toString("base64")} | base64 -d`;
}

/** Writes one of our own small files in one piece. */
export function saveJson(path: string, value: unknown): Script {
  return sh`
    mkdir -p ${dirname(path)}
    printf '%s\n' ${JSON.stringify(value)} >${`${path}.new`}
    sync ${`${path}.new`}; mv ${`${path}.new`} ${path}`;
}

// The kubelet loads every file in its folder whose name does not start with a dot, so temporary names do.
// A copy of the original is overwritten, which keeps its owner, mode and security label.
const DEFINE_HELPERS = sh`
  resolve() { target=$(readlink -m "$1"); temporary=\${target%/*}/.kubemend-\${target##*/}; }
  keep() { [ -e "$backups$1" ] || { mkdir -p "$backups\${1%/*}"; cp -pL "$1" "$backups$1"; }; }
  stage_edit() { resolve "$1"; keep "$1"; cp -a "$target" "$temporary"; cat >"$temporary"; }
  stage_new() {
    resolve "$1"; (umask 022; mkdir -p "\${target%/*}")
    if [ -e "$1" ]; then keep "$1"; else printf '%s\n' "$1" >>"$backups.created"; fi
    cat >"$temporary"; chown "$3" "$temporary"; chmod "$2" "$temporary"
  }
  commit() { resolve "$1"; mv -f "$temporary" "$target" 2>/dev/null || { cat "$temporary" >"$target"; rm "$temporary"; }; }
  unchanged() { [ "$(sha256sum <"$1")" = "$2  -" ] || { echo "$1 was changed by someone else during the run" >&2; exit 1; }; }`;

/** The kubelet insists that its current certificate is a link, which it moves when it rotates. */
function rotationLink(path: string): Script {
  if (!path.endsWith("-current.pem")) return sh``;
  const first = `${dirname(path)}/${basename(path, "-current.pem")}-initial.pem`;
  return sh`(umask 022; mkdir -p ${dirname(path)}); ln -sfn ${first} ${path}`;
}

function stage(host: HostFacts, { path, content, like }: Write): Script {
  const existing = host.files[path];
  const verified = existing ? sh`unchanged ${path} ${existing.hash}` : sh``;
  if (content === undefined) return sh`${[verified, sh`keep ${path}`]}`;
  if (existing && !like) return sh`${[verified, sh`${printBytes(content)} | stage_edit ${path}`]}`;
  return sh`${[rotationLink(path), sh`${printBytes(content)} | stage_new ${path} ${like?.mode ?? "600"} ${like?.owner ?? "0:0"}`]}`;
}

/** A service that rejects its new settings is not reloaded, and gets its old ones back. */
function validate({ name, check }: Service, index: number, writes: readonly Write[], host: HostFacts): Script {
  if (!check) return sh``;
  const restore = writes.filter(({ path }) => path in host.files).map(({ path }) => sh`cat "$backups"${path} >${path}`);
  return sh`printf '%s\n' $failing | grep -qx ${index} || ${check} >/dev/null || {
    ${restore}
    echo ${`${name} rejects its new settings, so the old files were put back`} >&2; exit 1
  }`;
}

function progressAhead(run: Run, host: HostFacts, { writes, restart }: HostChange): Progress {
  const move = run.ledger?.moves.at(-1)?.id ?? 0;
  const records = writes.flatMap(({ path, content, rewound }) => {
    const hash = host.files[path]?.hash ?? "";
    const before = { hash, move: moveReached(host.progress.files[path], hash) ?? 0 };
    return content === undefined
      ? []
      : [[path, { before, after: { hash: hashOf(content), move: rewound ? 0 : move } }] as const];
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
  const host = run.fleet.host(name);
  const { writes, restart, also = sh`` } = change;
  const ahead = progressAhead(run, host, change);
  const settled = {
    ...ahead,
    restart: ahead.restart.filter((pending) => !restart.some((service) => service.name === pending)),
  };
  const staged = writes.filter(({ content }) => content !== undefined).map(({ path }) => path);
  const commit = sh`
    ${writes.map(({ path, content }) => (content === undefined ? sh`rm -f ${path}` : sh`commit ${path}`))}
    ${writes.some(({ path }) => path.includes("/systemd/") || path === "/etc/fstab") ? sh`systemctl daemon-reload` : sh``}
    ${also}
    ${restart.map((service, index) => validate(service, index, writes, host))}`;
  await run.fleet.connection(name).run(sh`
    ${CHANGE_LOCK}
    ${WIDEN_PATH}
    ${DEFINE_HELPERS}
    backups=${`${run.folder}/files`}; mkdir -p "$backups"
    ${writes.map((write) => stage(host, write))}
    set --; for path in ${staged}; do resolve "$path"; set -- "$@" "$temporary"; done; [ $# = 0 ] || sync "$@"
    failing=; ${restart.map(({ check, fussy }, index) => (check && fussy ? sh`${check} >/dev/null 2>&1 || failing="$failing "${index}` : sh``))}
    ${saveJson(PROGRESS_FILE, ahead)}
    ${restartAround(restart, commit)}
    ${saveJson(PROGRESS_FILE, settled)}`);
  for (const service of restart) run.stoppedAt.set(`${name} ${service.name}`, Date.now());
  await run.fleet.read(name, { files: staged });
}
