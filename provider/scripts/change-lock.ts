import { STATE_FOLDER } from "../formats/ledger.ts";
import { sh } from "../formats/shell.ts";

export const CHANGE_LOCK_FILE = `${STATE_FOLDER}/change.lock`;

/** Changes to a host come one at a time, and are not cut short by a lost connection. */
export const CHANGE_LOCK = sh`
  trap '' HUP PIPE
  umask 077; mkdir -p ${STATE_FOLDER}
  exec 8>${CHANGE_LOCK_FILE}
  flock -w 100 8 || { echo "another change has held "${CHANGE_LOCK_FILE}" for 100 s" >&2; exit 1; }`;
