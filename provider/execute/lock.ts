import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { hostname, userInfo } from "node:os";
import { isRunning, lastLines } from "../clients/process.ts";
import type { Connection } from "../clients/ssh.ts";
import type { JournalHead } from "../formats/journal.ts";
import { STATE_FOLDER, STATE_VERSION } from "../formats/ledger.ts";
import { RepairError } from "../problem.ts";
import { shellFile } from "../scripts/load.ts";

const LOCK_FILE = `${STATE_FOLDER}/lock`;

const LOCKED = "kubemend-locked";
// A host may never learn that the holder's machine has died, so it lets go after this many seconds without a line.
const SILENCE = 60;

/** Holds the lock through an open session, so that it ends with this process. The session's input is the journal. */
function hold(connection: Connection, folder: string, holder: string): Promise<ChildProcessWithoutNullStreams> {
  const session = connection.start(
    shellFile("lock.sh", { STATE_FOLDER, LOCK_FILE, LOCKED, SILENCE, HOLDER: holder, RUN_FOLDER: folder }),
  );
  let output = "";
  return new Promise((resolve, reject) => {
    session.stderr.on("data", (chunk: Buffer) => (output += chunk.toString()));
    session.stdout.on("data", (chunk: Buffer) => (output += chunk.toString()).includes(LOCKED) && resolve(session));
    session.on("close", () => {
      const other = /^held (.*)/m.exec(output)?.[1];
      const found =
        other === undefined
          ? `the lock cannot be taken: ${lastLines(output.replace(/^kubemend-ready$/m, ""), 2) || "the session ended"}`
          : `another run holds the lock: ${other}`;
      reject(
        new RepairError(`${connection.name}: ${found}. Nothing was changed. The lock ends with the run that holds it.`),
      );
    });
  });
}

async function letGo(session: ChildProcessWithoutNullStreams): Promise<void> {
  if (isRunning(session)) await new Promise((closed) => session.on("close", closed).stdin.end());
}

/** The cluster's lock, and the journal of the run that holds it. Both are kept on every master and etcd host. */
export class Journal {
  readonly #sessions = new Map<string, ChildProcessWithoutNullStreams>();
  readonly #holder = `${userInfo().username}@${hostname()}, since ${new Date().toISOString()}`;

  readonly #heartbeat = setInterval(() => this.#send(""), (SILENCE / 6) * 1000).unref();

  /** The first host decides between two runs that start together. */
  async lock(connections: readonly Connection[], folder: string): Promise<void> {
    for (const group of [connections.slice(0, 1), connections.slice(1)]) {
      await Promise.all(group.map(async (one) => this.#sessions.set(one.name, await hold(one, folder, this.#holder))));
    }
  }

  /** Moves a host's lock to a new connection, before the old one loses its address. */
  async relock(connection: Connection, folder: string): Promise<void> {
    const session = this.#sessions.get(connection.name);
    if (!session) return;
    await letGo(session);
    await this.lock([connection], folder);
  }

  begin(head: JournalHead): void {
    this.write({ version: STATE_VERSION, by: this.#holder, ...head });
  }

  /** A rival needs the lock on every host, so one that is still held is enough. */
  assertHeld(): void {
    if (![...this.#sessions.values()].some(isRunning))
      throw new RepairError("The lock was lost on every host, so another run may have started.");
  }

  #send(line: string): void {
    for (const { stdin } of this.#sessions.values()) stdin.write(`${line}\n`);
  }

  write(entry: object): void {
    this.#send(JSON.stringify({ at: new Date().toISOString(), ...entry }));
  }

  async release(): Promise<void> {
    clearInterval(this.#heartbeat);
    const sessions = [...this.#sessions.values()];
    this.#sessions.clear();
    await Promise.all(sessions.map(letGo));
  }
}
