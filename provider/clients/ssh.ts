import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import pLimit from "p-limit";
import { joinHostPort } from "../formats/address.ts";
import { type Script, sh } from "../formats/shell.ts";
import { COMMAND_SECONDS, LARGEST_OUTPUT, mebibytes, TRANSFER_SECONDS } from "../limits.ts";
import { RepairError } from "../problem.ts";
import { codeOf, lastLines, type Outcome, outcomeOf } from "./process.ts";
import { LoginError } from "./ssh-dialling.ts";
import { Line } from "./ssh-line.ts";
import { afterReady, inputOf, startOfOutput, sudoPasswordIn } from "./ssh-loader.ts";
import type { Target } from "./ssh-options.ts";
import { connected, Tunnels } from "./ssh-tunnels.ts";

/** Where to connect to reach a port of a host: a forwarded socket, or the host itself. */
export type Route = { readonly socketPath: string } | { readonly host: string; readonly port: number };

// sshd allows 10 sessions per connection by default; the login itself, the lock and the spare one hold one each.
const SESSIONS = 6;
// In milliseconds. Below it, a session that may never be used costs more than it saves.
const SLOW_LINK = 50;
// Each command is a process here, and its time limit should not run out on a crowded machine.
const commands = pLimit(32);

// Counted on the host, so the link to it takes none of this.
const REACH_SECONDS = 15;
const TURNED_AWAY = /Connection refused|No route to host|is unreachable|Name or service not known/;

/** What is put around each script that the current piece of work starts, on any connection. */
export const enclosing = new AsyncLocalStorage<(script: Script) => Script>();

function enclosed(script: Script): Script {
  return enclosing.getStore()?.(script) ?? script;
}

/** One multiplexed OpenSSH connection. Scripts run as root. */
export class Connection {
  /** For messages. A host that is being discovered goes by its address at first. */
  name: string;
  readonly #target: Target;
  readonly #line: Line;
  readonly #sessions = pLimit(SESSIONS);
  #tunnels?: Tunnels;
  #roundTrip = Infinity;

  private constructor(name: string, target: Target, line: Line) {
    this.name = name;
    this.#target = target;
    this.#line = line;
  }

  /** Rejects with a `LoginError` that holds what ssh said. */
  static async open(name: string, target: Target, { mayHangUp = false } = {}): Promise<Connection> {
    const line = await Line.open(target, mayHangUp);
    const connection = new Connection(name, target, line);
    // It is back before any command that follows.
    const measure = (): Promise<void> =>
      connection.#timed(() => line.master.echoes()).then(() => connection.#prepareNext());
    void line.use(name, measure).catch(() => undefined);
    return connection;
  }

  /** In milliseconds: the quickest exchange with the host so far, of an echo after the login and the commands since. */
  get roundTrip(): number {
    return this.#roundTrip;
  }

  async #timed<T>(exchange: () => Promise<T>): Promise<T> {
    const started = performance.now();
    const result = await exchange();
    this.#roundTrip = Math.min(this.#roundTrip, performance.now() - started);
    return result;
  }

  keepOpen(): Promise<void> {
    return this.#line.keepOpen(this.name);
  }

  /** Starts a script whose standard input stays open. A connection that may hang up has to be kept open first. */
  start(script: Script, seconds?: number): ChildProcessWithoutNullStreams {
    return this.#start(enclosed(script), seconds);
  }

  #start(script: Script, seconds?: number): ChildProcessWithoutNullStreams {
    const { passwords } = this.#target;
    const child = this.#line.master.session(seconds);
    child.stdin.write(inputOf(script, passwords));
    this.#prepareNext();
    return child;
  }

  #prepareNext(): void {
    const { passwords } = this.#target;
    const isSlow = Number.isFinite(this.#roundTrip) && this.#roundTrip > SLOW_LINK;
    // A sudo that waits for its password in vain may count that as a failed try, and lock the account.
    if (isSlow && !sudoPasswordIn(passwords) && !this.#line.isAwaited) this.#line.master.prepare();
  }

  #check({ code, stdout, stderr }: Outcome, seconds: number): string {
    const start = startOfOutput(stdout);
    if (code === 0 && start !== undefined) return stdout.slice(start);
    // ssh says this before it logs in afresh, which has then worked or given a reason of its own.
    const said = stderr.replace(/^mux_client_request_session: .*\r?\n/m, "");
    if (code === 255 && said !== stderr && start === undefined && !this.isLost) {
      const found = `its sshd allows no more sessions (MaxSessions), and a further login failed: ${lastLines(said, 1)}`;
      throw new RepairError(`${this.name}: ${found}`);
    }
    if (code === 255 || (code === null && this.isLost))
      throw new RepairError(`${this.name}: the SSH connection was lost.`);
    if (code === null) throw new RepairError(`${this.name}: a command did not finish within ${seconds} s.`);
    if (start === undefined) throw new LoginError(said.trim() || stdout.trim());
    throw new RepairError(`${this.name}: ${lastLines(said, 8) || `a command failed with exit code ${code}`}`);
  }

  /** Runs a script and returns what it printed. `slow` is for scripts that copy etcd's data. */
  run(script: Script, options: { input?: AsyncIterable<Buffer>; slow?: boolean } = {}): Promise<string> {
    const seconds = options.slow || options.input ? TRANSFER_SECONDS : COMMAND_SECONDS;
    const whole = enclosed(script);
    const execute = (): Promise<string> =>
      this.#timed(async () => {
        const child = this.#start(whole, seconds);
        const sent = pipeline(options.input ?? [], child.stdin).catch((error: NodeJS.ErrnoException) => error);
        const outcome = await outcomeOf(child, LARGEST_OUTPUT);
        if (outcome.flooded)
          throw new RepairError(`${this.name}: a command printed more than ${mebibytes(LARGEST_OUTPUT)}.`);
        const output = this.#check(outcome, seconds);
        const failure = await sent;
        if (failure && options.input) throw failure;
        return output;
      });
    return this.#line.use(this.name, () =>
      this.#sessions(() => (seconds === COMMAND_SECONDS ? commands(execute) : execute())),
    );
  }

  /** Streams what a script prints. */
  async *read(script: Script): AsyncGenerator<Buffer> {
    await this.keepOpen();
    const child = this.start(script, TRANSFER_SECONDS);
    child.stdin.end();
    const ended = Promise.all([text(child.stderr).catch(() => ""), once(child, "close")]);
    const preamble: Buffer[] = [];
    yield* afterReady(child.stdout, preamble);
    const [stderr] = await ended;
    this.#check({ code: codeOf(child), stdout: Buffer.concat(preamble).toString(), stderr }, TRANSFER_SECONDS);
  }

  /** Whether the host can open a TCP connection to an address. False only if it is told no; otherwise this throws. */
  async canReach(host: string, port: number): Promise<boolean> {
    const trial = sh`timeout ${REACH_SECONDS} ${connected(host, port)} 2>&1 && echo 0 || echo $?`;
    const lines = (await this.run(trial)).trim().split("\n");
    const code = lines.pop();
    if (code === "0") return true;
    if (lines.some((line) => TURNED_AWAY.test(line))) return false;
    const cause = code === "124" ? `no answer within ${REACH_SECONDS} s` : (lines[0] ?? `exit code ${code}`);
    throw new RepairError(`${this.name}: its connection to ${joinHostPort(host, port)} failed (${cause}).`);
  }

  /** A socket here that leads to an address as the host sees it, whether or not anything listens there yet. */
  async forward(host: string, port: number): Promise<Route> {
    await this.keepOpen();
    this.#tunnels ??= new Tunnels(this.name, this.#line.master, (script) => this.#start(script));
    return { socketPath: await this.#tunnels.socketTo(host, port) };
  }

  get isLost(): boolean {
    return this.#line.isLost;
  }

  close(): void {
    this.#tunnels?.close();
    this.#line.close();
  }
}
