import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { join } from "node:path";
import { isRunning, lastLines, type Outcome, outcomeOf, spawnSsh } from "./process.ts";
import { complaintOf, dial, LOGIN_SECONDS, LoginError } from "./ssh-dialling.ts";
import { loaderOf } from "./ssh-loader.ts";
import { removeFolder, socketFolder, sshInvocation, type Target } from "./ssh-options.ts";

const ECHO = "kubemend-echo\n";
// Less than an sshd is likely to let a session idle, which could end it just as it is given a script.
const SPARE_SECONDS = 20;

/** Starts the complaint about a host that lets us in, and then does not run our command. */
export const NO_SHELL = "it runs no commands";

/** OpenSSH's master process for one host: the login that all sessions and tunnels share. */
export class Master {
  readonly folder = socketFolder();
  /** Whether sshd has refused a tunnel by its policy. */
  prohibitsTunnels = false;
  readonly #control = join(this.folder, "control");
  readonly #target: Target;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #complaint: Promise<string>;
  readonly #sessions = new Set<ChildProcessWithoutNullStreams>();
  readonly #awaited: (() => void)[] = [];
  #spare?: ChildProcessWithoutNullStreams;
  #printed = "";

  private constructor(target: Target, patient: boolean) {
    this.#target = target;
    const { program, args, env } = sshInvocation(target, this.folder, { patient });
    // The remote `cat` ends when this process does, however it dies, and takes the connection with it.
    this.#process = spawnSsh(program, [...args, "-M", "-S", this.#control, "--", target.login.host, "cat"], { env });
    this.#complaint = complaintOf(this.#process);
    this.#process.stdin.on("error", () => undefined);
    this.#process.stdout.setEncoding("utf8").on("data", (text: string) => this.#hear(text));
    this.#process.stderr.on("data", (text: string) => {
      this.prohibitsTunnels ||= text.includes("open failed: administratively prohibited");
    });
    // A session may have a login of its own, which must not outlast this one.
    this.#process.on("exit", () => this.#sessions.forEach((session) => session.kill()));
  }

  /** Rejects with a `LoginError`. */
  static logIn(target: Target): Promise<Master> {
    return dial(target.login, async (patient) => {
      const master = new Master(target, patient);
      const timer = setTimeout(() => master.#process.kill(), LOGIN_SECONDS * 1000);
      try {
        if (await master.echoes()) return master;
        throw new LoginError(await master.#failure());
      } catch (error) {
        master.close();
        throw error;
      } finally {
        clearTimeout(timer);
      }
    });
  }

  async #failure(): Promise<string> {
    const { killed, exitCode } = this.#process;
    const [complaint, printed] = [await this.#complaint, this.#printed.trim()];
    if (killed) return `it did not finish within ${LOGIN_SECONDS} s${printed && `: ${lastLines(printed, 1)}`}`;
    // Any other code than this one is the remote side's.
    if (exitCode === 255 || exitCode === null) return complaint || "ssh ended without giving a reason";
    return `${NO_SHELL}: ${lastLines(printed || complaint, 2).replaceAll("\n", " ") || `exit code ${exitCode}`}`;
  }

  #hear(text: string): void {
    const parts = (this.#printed + text).split(ECHO);
    this.#printed = parts.at(-1)?.slice(-4096) ?? "";
    for (const resolve of this.#awaited.splice(0, parts.length - 1)) resolve();
  }

  /** Takes one round trip, and starts no process. False once the connection is lost. */
  echoes(): Promise<boolean> {
    this.#process.stdin.write(ECHO);
    const echo = new Promise<boolean>((resolve) => this.#awaited.push(() => resolve(true)));
    return Promise.race([echo, this.#complaint.then(() => false)]);
  }

  /** Runs the loader, which waits for a script. Is ended after `seconds`. */
  session(seconds?: number): ChildProcessWithoutNullStreams {
    const spare = this.#spare;
    this.#spare = undefined;
    const isOfUse = spare && !spare.killed && isRunning(spare) && !this.isLost;
    const child = isOfUse ? spare : this.#open();
    if (seconds) {
      const timer = setTimeout(() => child.kill(), seconds * 1000).unref();
      child.on("exit", () => clearTimeout(timer));
    }
    return child;
  }

  /** Opens the next session ahead, which takes two of a command's three round trips. */
  prepare(): void {
    if (this.#spare || this.isLost) return;
    const spare = this.#open().on("error", () => spare.kill());
    this.#spare = spare;
    setTimeout(() => this.#spare === spare && spare.kill(), SPARE_SECONDS * 1000).unref();
  }

  /** Where sshd's MaxSessions leaves no room, ssh logs in afresh, so it is given all that the master was. */
  #open(): ChildProcessWithoutNullStreams {
    const command = loaderOf(this.#target.passwords);
    const { program, args, env } = sshInvocation(this.#target, this.folder, { patient: true, keysLoaded: true });
    // A lost connection stays lost: the host may have restarted, and has let go of the lock.
    const lost = this.isLost ? ["-o", "ProxyCommand=false"] : [];
    const all = [...lost, "-o", "LogLevel=ERROR", ...args, "-S", this.#control, "--", this.#target.login.host, command];
    const child = spawnSsh(program, all, { env });
    this.#sessions.add(child);
    child.on("exit", () => this.#sessions.delete(child));
    // A script that fails early stops reading; its exit code tells why.
    child.stdin.on("error", () => undefined);
    return child;
  }

  /** Has the master listen on a socket here. Whether sshd allows the tunnel shows only when it is used. */
  listen(socketPath: string, remote: string): Promise<Outcome> {
    const request = ["-F", "/dev/null", "-S", this.#control, "-O", "forward", "-L", `${socketPath}:${remote}`, "host"];
    return outcomeOf(spawnSsh("ssh", request, { timeout: LOGIN_SECONDS * 1000 }));
  }

  get isLost(): boolean {
    return this.#process.killed || !isRunning(this.#process);
  }

  close(): void {
    for (const child of [this.#process, ...this.#sessions]) child.kill();
    removeFolder(this.folder);
  }
}
