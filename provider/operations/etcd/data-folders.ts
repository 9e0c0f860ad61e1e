// Copies and moves a member's data. What is copied or set aside is laid out as usual, with the log in `member/wal`,
// wherever links or --wal-dir had put its parts.
import { type Script, sh } from "../../formats/shell.ts";
import type { EtcdFolders } from "../../model/probe.ts";
import { shellFile } from "../../scripts/load.ts";
import type { Run } from "../run.ts";

/**
 * Copies what there is into `folder`, which exists only once it is whole.
 * A link is followed, or etcd would run on the real data through its copy.
 */
export function copyData(
  { dataDir, member = `${dataDir}/member`, walDir = `${member}/wal` }: EtcdFolders,
  folder: string,
): Script {
  return sh`
    partial=${`${folder}.partial`}; copy=$partial/member
    trap 'rm -rf "$partial"' EXIT
    umask 077; mkdir -p "$copy/wal"
    for part in ${member}/snap ${walDir}/*.wal; do
      case $part in *.wal) into=$copy/wal;; *) into=$copy;; esac
      [ ! -e "$part" ] || cp -aL --reflink=auto --sparse=always "$part" "$into"
    done
    find "$copy" -type f -exec sync {} +
    mv -T "$partial" ${folder}`;
}

export function setDataAside(run: Run, { dataDir, walDir = `${dataDir}/member/wal` }: EtcdFolders): Script {
  return shellFile("set-data-aside.sh", { DATA_DIR: dataDir, WAL_DIR: walDir, RUN_FOLDER: run.folder });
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
