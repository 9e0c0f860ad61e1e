import { stampOf } from "../../formats/journal.ts";
import { type Script, sh } from "../../formats/shell.ts";

export const KEPT_RUNS = 10;
export const KEPT_DAYS = 30;

/** Deletes the runs that are neither recent nor among the newest. Data that was set aside may be the only copy, so it stays. */
export function pruneRuns(folder: string, now: number, needed = ""): Script {
  return sh`
    { ls ${folder} 2>/dev/null | grep -Ex '[0-9]{8}T[0-9]{6}Z-[0-9a-f]+' | head -n -${KEPT_RUNS}; echo ${stampOf(now - KEPT_DAYS * 86_400_000)}; } |
      sort | sed '/Z$/,$d' | while read -r run; do
        [ "$run" = ${needed} ] || ls -d ${folder}/"$run"/etcd-set-aside.* >/dev/null 2>&1 || rm -rf ${folder}/"$run"
      done`;
}
