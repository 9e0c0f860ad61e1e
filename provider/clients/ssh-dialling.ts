import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { RepairError } from "../problem.ts";
import type { Login } from "../spec/spec.ts";
import { lastLines } from "./process.ts";

/** Holds what ssh, the login shell or sudo said. */
export class LoginError extends Error {}

/** For one try, from the first packet to the first command. It only ends a hang: ssh's own limits find silence. */
export const LOGIN_SECONDS = 120;
const REDIAL_SECONDS = 40;
const HANG_UPS = 3;

const NO_ANSWER =
  "((?:Connection|Operation) timed out|No route to host|Host is down|.* is unreachable|Connection refused)";
const UNANSWERED = new RegExp(`^ssh: connect to host .*: ${NO_ANSWER}`, "m");
const UNANSWERED_BEYOND_JUMP = new RegExp(`open failed: connect failed: ${NO_ANSWER}`);
const NO_BANNER = /timed out during banner exchange/;
const HUNG_UP = /_exchange_identification: .*Connection (closed|reset)/;

/**
 * Why no sshd answered at the node's address, if that is what ssh said.
 * A peer that is slow or hangs up is there, and a jump host or a name that fails says nothing about the node.
 */
export function silenceIn(complaint: string): string | undefined {
  // A jump host reports nothing while its own packets go unanswered. To ssh, a proxy has no address.
  const unheard =
    NO_BANNER.test(complaint) && complaint.includes("Connection to UNKNOWN") && !UNANSWERED.test(complaint);
  return (
    UNANSWERED.exec(lastLines(complaint, 1))?.[1] ??
    UNANSWERED_BEYOND_JUMP.exec(complaint)?.[1] ??
    (unheard ? "timed out beyond the jump host" : undefined)
  );
}

/** What ssh has said once it has ended. Its proxy may live on, and keep their common standard error open. */
export async function complaintOf(ssh: ChildProcessWithoutNullStreams): Promise<string> {
  let said = "";
  ssh.stderr.setEncoding("utf8").on("data", (text: string) => (said = (said + text).slice(-4096)));
  ssh.on("exit", () => setTimeout(() => setImmediate(() => ssh.stderr.destroy()), 1000).unref());
  await once(ssh, "close").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new RepairError(`${error.path} was not found. Install an OpenSSH client.`) : error;
  });
  return said.trim();
}

/** Repeats a failed try where slowness or a crowded sshd may be the cause, and as often as the user asks. */
export async function dial<T>(login: Login, attempt: (patient: boolean) => Promise<T>): Promise<T> {
  const limits = [login, login.jump].map((one) => (one?.dialErrorLimit === -1 ? Infinity : one?.dialErrorLimit || 1));
  const deadline = Date.now() + REDIAL_SECONDS * 1000;
  let patient = false;
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(patient);
    } catch (error) {
      if (!(error instanceof LoginError)) throw error;
      const said = error.message;
      // ConnectTimeout also covers the wait for sshd's first line, and with it the whole login to a jump host.
      if (!patient && NO_BANNER.test(said)) {
        patient = true;
        continue;
      }
      const unanswered = silenceIn(said) !== undefined || UNANSWERED.test(said);
      // sshd hangs up at once while too many logins are under way. A rejected password is never sent again.
      const crowded = HUNG_UP.test(said) && !/Permission denied|Host key verification/.test(said);
      if (tries >= (unanswered ? Math.max(...limits) : crowded ? HANG_UPS : 1) || Date.now() > deadline) throw error;
      await sleep(1000);
    }
  }
}
