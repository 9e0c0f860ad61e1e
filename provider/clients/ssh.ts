import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { joinHostPort } from "../formats/address.ts";
import { mebibytes } from "../formats/size.ts";
import { COMMAND_SECONDS, LARGEST_OUTPUT, TRANSFER_SECONDS } from "../limits.ts";
import { RepairError } from "../problem.ts";
import { codeOf, isRunning, lastLines, type Outcome, outcomeOf, spawnSsh } from "./process.ts";
import { quote, type Script } from "./shell.ts";
import { sshInvocation, type Target } from "./ssh-options.ts";

/** Where to connect to reach a port of a host: a forwarded socket, or the host itself. */
export type Route = { readonly socketPath: string } | { readonly host: string; readonly port: number };

const READY = "kubemend-ready";

// sshd allows 10 sessions per connection; the login itself and the lock hold one each.
const SESSIONS = 6;
// sshd starts to drop logins when 10 are under way, and a jump host sees all of ours.
const logins = pLimit(8);
// Each command is a process here, and its time limit should not run out on a crowded machine.
const commands = pLimit(32);

// The script arrives as one line on standard input, so nothing in it shows in a process list. The loop skips
// the sudo password where sudo did not ask for it, and the rest of the input is left to the script.
const LOADER = [
  "while read -r line; do case $line in script:*)",
  `export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin"; echo ${READY};`,
  'eval "$(printf %s "${line#script:}" | base64 -d)"; exit;; esac; done; exit 1',
].join(" ");

export class LoginError extends Error {}

/** One multiplexed OpenSSH connection. Scripts run as root. */
export class Connection {
  readonly name: string;
  readonly #target: Target;
  readonly #folder = mkdtempSync(join(tmpdir(), "kubemend-"));
  readonly #control = join(this.#folder, "control");
  readonly #sessions = pLimit(SESSIONS);
  readonly #forwards = new Map<string, Promise<Route>>();
  #complaint = "";
  #master?: ChildProcessWithoutNullStreams;

  private constructor(name: string, target: Target) {
    this.name = name;
    this.#target = target;
  }

  /** Rejects with a `LoginError` that holds what ssh said. */
  static async open(name: string, target: Target): Promise<Connection> {
    const connection = new Connection(name, target);
    try {
      await logins(() => connection.#logIn());
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  async #logIn(): Promise<void> {
    const { program, args, env } = sshInvocation(this.#target, this.#folder);
    // The remote `cat` ends when this process does, however it dies, and takes the connection with it.
    const master = spawnSsh(program, [...args, "-M", "-S", this.#control, "--", this.#target.login.host, "cat"], {
      env,
    });
    this.#master = master;
    master.stderr.on("data", (chunk: Buffer) => (this.#complaint = (this.#complaint + chunk.toString()).slice(-4096)));
    master.stdin.on("error", () => undefined).write(`${READY}\n`);
    const timer = setTimeout(() => master.kill(), 40_000);
    await new Promise<void>((resolve, reject) => {
      master.stdout.on("data", (chunk: Buffer) => chunk.includes(READY) && resolve());
      master.on("error", () => reject(new RepairError("The ssh command was not found. Install an OpenSSH client.")));
      master.on("close", () => reject(new LoginError(this.#complaint.trim() || "the login timed out")));
    }).finally(() => clearTimeout(timer));
  }

  #ssh(options: string[], command: string[], seconds?: number): ChildProcessWithoutNullStreams {
    // Without the master, ssh would log in afresh and unpinned; the proxy command makes it fail instead.
    const shared = ["-F", "/dev/null", "-S", this.#control, "-o", "ProxyCommand=false"];
    const child = spawnSsh("ssh", [...shared, ...options, "host", ...command], { timeout: seconds && seconds * 1000 });
    // A script that fails early stops reading; its exit code tells why.
    child.stdin.on("error", () => undefined);
    return child;
  }

  /** Starts a script whose standard input stays open. */
  start(script: Script, seconds?: number): ChildProcessWithoutNullStreams {
    const { sudoPassword = this.#target.passwords.password } = this.#target.passwords;
    const sudo = sudoPassword ? "sudo -S -k -p ''" : "sudo -n";
    const asRoot = `if [ "$(id -u)" = 0 ]; then exec sh -c "$0"; else exec ${sudo} sh -c "$0"; fi`;
    const child = this.#ssh([], [`sh -c ${quote(asRoot)} ${quote(LOADER)}`], seconds);
    const line = Buffer.from(`set -e\n${script.source}`).toString("base64");
    child.stdin.write(`${sudoPassword ? `${sudoPassword}\n` : ""}script:${line}\n`);
    return child;
  }

  #check({ code, stdout, stderr }: Outcome, seconds: number): string {
    const start = stdout.indexOf(`${READY}\n`);
    if (code === 0 && start >= 0) return stdout.slice(start + READY.length + 1);
    if (code === null) throw new RepairError(`${this.name}: a command did not finish within ${seconds} s.`);
    if (code === 255) throw new RepairError(`${this.name}: the SSH connection was lost.`);
    if (start < 0) throw new LoginError(stderr.trim() || stdout.trim());
    throw new RepairError(`${this.name}: ${lastLines(stderr, 8) || `a command failed with exit code ${code}`}`);
  }

  /** Runs a script and returns what it printed. `slow` is for scripts that copy etcd's data. */
  run(script: Script, options: { input?: AsyncIterable<Buffer>; slow?: boolean } = {}): Promise<string> {
    const seconds = options.slow || options.input ? TRANSFER_SECONDS : COMMAND_SECONDS;
    const execute = async (): Promise<string> => {
      const child = this.start(script, seconds);
      const sent = pipeline(options.input ?? [], child.stdin).catch((error: NodeJS.ErrnoException) => error);
      const outcome = await outcomeOf(child, LARGEST_OUTPUT);
      if (outcome.flooded)
        throw new RepairError(`${this.name}: a command printed more than ${mebibytes(LARGEST_OUTPUT)}.`);
      const output = this.#check(outcome, seconds);
      const failure = await sent;
      if (failure && options.input) throw failure;
      return output;
    };
    return this.#sessions(() => (seconds === COMMAND_SECONDS ? commands(execute) : execute()));
  }

  /** Streams what a script prints. */
  async *read(script: Script): AsyncGenerator<Buffer> {
    const child = this.start(script, TRANSFER_SECONDS);
    child.stdin.end();
    const ended = Promise.all([text(child.stderr).catch(() => ""), once(child, "close")]);
    let preamble = Buffer.alloc(0);
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      if (preamble.includes(`${READY}\n`)) {
        yield chunk;
        continue;
      }
      preamble = Buffer.concat([preamble, chunk]);
      const start = preamble.indexOf(`${READY}\n`);
      if (start >= 0) yield preamble.subarray(start + READY.length + 1);
    }
    const [stderr] = await ended;
    this.#check({ code: codeOf(child), stdout: preamble.toString(), stderr }, TRANSFER_SECONDS);
  }

  /** `-O forward` reports success even where sshd forbids it, so this asks for a real connection. */
  async forbidsForwarding(): Promise<boolean> {
    await this.canReach("127.0.0.1", 2379);
    await setImmediate();
    return this.#complaint.includes("administratively prohibited");
  }

  /** Whether the host can open a TCP connection to an address. */
  async canReach(host: string, port: number): Promise<boolean> {
    const child = this.#ssh(["-W", joinHostPort(host, port)], [], 4);
    child.stdin.end();
    return (await outcomeOf(child)).code === 0;
  }

  forward(host: string, port: number): Promise<Route> {
    const remote = joinHostPort(host, port);
    const socketPath = join(this.#folder, `forward-${this.#forwards.size}`);
    const route =
      this.#forwards.get(remote) ??
      outcomeOf(this.#ssh(["-O", "forward", "-L", `${socketPath}:${remote}`], [], 10)).then(() => ({ socketPath }));
    this.#forwards.set(remote, route);
    return route;
  }

  get isLost(): boolean {
    return this.#master !== undefined && !isRunning(this.#master);
  }

  close(): void {
    this.#master?.kill();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
