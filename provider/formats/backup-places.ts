// Where scheduled backups, and what takes them, lie on a host.
import { STATE_FOLDER } from "./ledger.ts";

/** Holds a folder for each backup, named after its time in UTC. */
export const BACKUPS_FOLDER = `${STATE_FOLDER}/backups`;
export const SNAPSHOT_FILE = "etcd.db";
export const FILES_ARCHIVE = "files.tar.gz";
/** Says why the last attempt failed, and is gone after one that did not. */
export const BACKUP_ERROR_FILE = `${BACKUPS_FOLDER}/error`;

export const BACKUP_TIMER = "kubemend-backup.timer";
export const TIMER_FILES = {
  script: `${STATE_FOLDER}/backup/take.sh`,
  ship: `${STATE_FOLDER}/backup/ship.sh`,
  service: "/etc/systemd/system/kubemend-backup.service",
  timer: `/etc/systemd/system/${BACKUP_TIMER}`,
};

/** The end of the name of a file from `kubemend backup`. */
export const BACKUP_ENDING = ".kubemend-backup";
