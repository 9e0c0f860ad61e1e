import { lastLines } from "../../clients/process.ts";
import type { Connection } from "../../clients/ssh.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { BYTES } from "../../formats/text.ts";
import { UNDO_FILE } from "../../observe/network.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { printBytes } from "../files/write.ts";
import type { Run } from "../run.ts";

const SECONDS = 30;
const UNIT = "kubemend-undo";

// Whoever takes the file away first, the timer or a login, decides.
const FIRE = sh`mv ${UNDO_FILE} ${`${UNDO_FILE}.taken`} && sh ${`${UNDO_FILE}.taken`}; rm -f ${`${UNDO_FILE}.taken`}`;
const STOP_TIMER = sh`systemctl stop ${`${UNIT}.timer`} 2>/dev/null || true`;

function arm(undo: Script): Script {
  const { source } = sh`${[CHANGE_LOCK, sh`export LC_ALL=C; umask 022`, undo]}`;
  return sh`
    ${STOP_TIMER}; systemctl reset-failed ${`${UNIT}.service`} 2>/dev/null || true
    umask 077; ${printBytes(Buffer.from(source).toString(BYTES))} >${UNDO_FILE} || { rm -f ${UNDO_FILE}; exit 1; }
    systemd-run -q --unit ${UNIT} --on-active ${SECONDS} --timer-property AccuracySec=100ms \
      /bin/sh -c ${FIRE.source} || { rm ${UNDO_FILE}; exit 1; }`;
}

/**
 * Makes a change to a host's network under a timer that undoes it, and that only a fresh login at the declared
 * address cancels. Returns that login.
 */
export async function underTimer(
  run: Run,
  name: string,
  undo: Script,
  change: () => Promise<unknown>,
): Promise<Connection> {
  const { pool } = run;
  const node = run.spec.nodes.find((one) => one.name === name);
  if (!node) throw new RepairError(`${name} is not in the stack.`);
  await pool.connection(name).run(arm(undo));
  let fresh: Connection | undefined;
  try {
    await change();
    run.say(`  ${name}: logging in afresh, or it restores its network settings in ${SECONDS} s`);
    fresh = await pool.logIn(node).catch((error: unknown) => {
      const said = lastLines(messageOf(error), 1).replace(/\.$/, "");
      throw new RepairError(`${name}: a fresh login failed (${said}). Check its gateway and prefix.`);
    });
    await fresh.run(sh`rm ${UNDO_FILE} 2>/dev/null || { echo "the login came too late." >&2; exit 1; }; ${STOP_TIMER}`);
    return fresh;
  } catch (error) {
    fresh?.close();
    const outcome = await pool
      .connection(name)
      .run(sh`trap '' HUP PIPE; set +e; ${STOP_TIMER}; ${FIRE}`)
      .then(() => "Its network settings are as before.")
      .catch(() => `It restores its network settings by itself within ${SECONDS} s.`);
    throw new RepairError(`${messageOf(error)} ${outcome}`);
  }
}
