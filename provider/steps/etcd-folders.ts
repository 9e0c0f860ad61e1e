// Copies and moves a member's data. What is copied or set aside is laid out as usual, with the log in `member/wal`,
// wherever links or --wal-dir had put its parts.
import { type Script, sh } from "../formats/shell.ts";
import type { EtcdFolders } from "../model/probe.ts";
import type { Run } from "../operations/run.ts";

/**
 * Copies what there is into `folder`, which exists only once it is whole.
 * A link is followed, or etcd would run on the real data through its copy.
 */
export function copyData({ dataDir, walDir = `${dataDir}/member/wal` }: EtcdFolders, folder: string): Script {
  return sh`
    partial=${`${folder}.partial`}; copy=$partial/member
    trap 'rm -rf "$partial"' EXIT
    umask 077; mkdir -p "$copy/wal"
    for part in ${dataDir}/member/snap ${walDir}/*.wal; do
      case $part in *.wal) into=$copy/wal;; *) into=$copy;; esac
      [ ! -e "$part" ] || cp -aL --reflink=auto --sparse=always "$part" "$into"
    done
    find "$copy" -type f -exec sync {} +
    mv -T "$partial" ${folder}`;
}

/** Old data is never deleted. The folders that settings name stay, since each may be a mount point or a link. */
export function setDataAside(run: Run, { dataDir, walDir = `${dataDir}/member/wal` }: EtcdFolders): Script {
  return sh`
    member=${`${dataDir}/member`}; wal=$(readlink -m ${walDir})
    logs() { [ ! -d "$wal" ] || find "$wal" -maxdepth 1 -name '*.wal' "$@"; }
    if [ -n "$([ ! -e "$member" ] || ls -A "$member/"; logs)" ]; then
      aside=$(mkdir -p ${run.folder}; mktemp -d ${`${run.folder}/etcd-set-aside.XXXX`})/member
      if [ -L "$member" ] || mountpoint -q "$member"; then
        mkdir "$aside"; find "$member/" -mindepth 1 -maxdepth 1 -exec mv -t "$aside" {} +
      elif [ -e "$member" ]; then mv "$member" "$aside"
      fi
      if [ -n "$(logs)" ]; then
        [ ! -e "$aside/wal" ] && [ ! -L "$aside/wal" ] || mv "$aside/wal" "$aside/wal.former"
        mkdir -p "$aside/wal"; logs -exec mv -t "$aside/wal" {} +
      fi
    fi`;
}

/** Moves `incoming`, a `member` folder, to where `setDataAside` has made room. */
export function moveDataIn(incoming: string, { dataDir, walDir = `${dataDir}/member/wal` }: EtcdFolders): Script {
  return sh`
    member=${`${dataDir}/member`}
    if [ -d "$member" ]; then mv ${incoming}/* "$member/"; rmdir ${incoming}; else mv ${incoming} "$member"; fi
    if ! [ "$member/wal" -ef ${walDir} ]; then
      [ -d ${walDir} ] || { mkdir -p ${walDir}; chown --reference=${dataDir} ${walDir}; }
      mv "$member"/wal/*.wal ${walDir}/; sync ${walDir}/*.wal; rm -r "$member/wal"
    fi`;
}
