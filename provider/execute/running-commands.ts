// A command goes on when its time is up or its run is killed, since a change must not be cut in half.
import { setTimeout as sleep } from "node:timers/promises";
import { type Connection, enclosing } from "../clients/ssh.ts";
import { type Script, sh } from "../formats/shell.ts";
import { RepairError } from "../problem.ts";
import { CHANGE_LOCK_FILE } from "../scripts/change-lock.ts";

// In memory, so that a full disk is no obstacle.
const FOLDER = "/run/kubemend";

/** The lock stays with the outer shell, so a daemon that the script starts does not inherit it. A script may be empty. */
function locked(script: Script, purpose: string): Script {
  return sh`
    [ -d ${FOLDER} ] || mkdir -p -m 700 ${FOLDER}
    exec 7>>${FOLDER}/$$; flock 7; trap ${sh`rm -f ${FOLDER}/$$`.source} EXIT
    printf '%s\n' ${purpose} 2>/dev/null >${FOLDER}/$$ || true
    ( :
${script}
    ) 7>&-`;
}

/** Every command that `work` starts on any host holds a lock there until it ends. */
export function withLockedCommands<T>(purpose: string, work: () => Promise<T>): Promise<T> {
  return enclosing.run((script) => locked(script, purpose), work);
}

const LIST = sh`
  found=
  for file in ${FOLDER}/*; do
    [ -e "$file" ] || continue
    if flock -n "$file" true; then rm -f "$file"
    else found=1; echo "process \${file##*/}, a command of $(head -n 1 "$file" 2>/dev/null)"; fi
  done
  [ -n "$found" ] || [ ! -e ${CHANGE_LOCK_FILE} ] || flock -n ${CHANGE_LOCK_FILE} true ||
    echo "the process that holds "${CHANGE_LOCK_FILE}`;

/** What earlier runs still have at work on a host. */
export async function runningCommands(connection: Connection): Promise<string[]> {
  return (await connection.run(LIST)).split("\n").filter(Boolean);
}

/** Waits until the commands that were found have ended. */
export async function awaitCommands(
  connection: Connection,
  found: readonly string[],
  { say, seconds }: { say: (text: string) => void; seconds: number },
): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  say(`${connection.name}: waiting for what an earlier run left at work: ${found.join("; ")}`);
  for (let left = found; left.length > 0; left = await runningCommands(connection)) {
    if (Date.now() > deadline) {
      throw new RepairError(
        `${connection.name}: after ${seconds} s, what an earlier run left is still at work: ${left.join("; ")}. ` +
          "Nothing was changed. Run this again once that has ended; if it hangs, end it and its children.",
      );
    }
    await sleep(1000);
  }
}
