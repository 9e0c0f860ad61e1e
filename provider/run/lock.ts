import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { hostname, userInfo } from "node:os";
import { sh } from "../clients/shell.ts";
import type { Connection } from "../clients/ssh.ts";
import { STATE_FOLDER, STATE_VERSION } from "../formats/ledger.ts";
import { RepairError } from "../problem.ts";

const LOCK_FILE = `${STATE_FOLDER}/lock`;
const LOCKED = "kubemend-locked";

/** Commands that change a host take this too, since one may outlive the run that started it. */
export const CHANGE_LOCK = sh`
  trap '' HUP PIPE
  umask 077; mkdir -p ${STATE_FOLDER}
  exec 8>${`${STATE_FOLDER}/change.lock`}; flock -w 100 8`;

/** Holds the lock through an open session, so that it ends with this process. The session's input is the journal. */
function hold(connection: Connection, folder: string, holder: string): Promise<ChildProcessWithoutNullStreams> {
  const session = connection.start(sh`
    umask 077; mkdir -p ${STATE_FOLDER}; chmod 700 ${STATE_FOLDER}
    exec 9>>${LOCK_FILE}
    flock -w 2 9 || { echo "held $(cat ${LOCK_FILE})"; exit 1; }
    printf %s ${holder} >${LOCK_FILE}
    flock -w 100 ${`${STATE_FOLDER}/change.lock`} true
    echo ${LOCKED}
    read -r first
    mkdir -p ${folder}
    { printf '%s\n' "$first"; cat; } >>${`${folder}/journal.jsonl`}`);
  let output = "";
  return new Promise((resolve, reject) => {
    session.stderr.on("data", (chunk: Buffer) => (output += chunk.toString()));
    session.stdout.on("data", (chunk: Buffer) => (output += chunk.toString()).includes(LOCKED) && resolve(session));
    session.on("close", () => {
      const other = /^held (.*)/m.exec(output)?.[1];
      const found =
        other === undefined ? `the lock cannot be taken: ${output.trim()}` : `another run holds the lock: ${other}`;
      reject(
        new RepairError(`${connection.name}: ${found}. Nothing was changed. The lock ends with the run that holds it.`),
      );
    });
  });
}

/** The cluster's lock, and the journal of the run that holds it. Both are kept on every master and etcd host. */
export class Journal {
  readonly #sessions: ChildProcessWithoutNullStreams[] = [];
  readonly #holder = `${userInfo().username}@${hostname()}, since ${new Date().toISOString()}`;

  /** The first host decides between two runs that start together. */
  async lock(connections: readonly Connection[], folder: string): Promise<void> {
    for (const group of [connections.slice(0, 1), connections.slice(1)]) {
      await Promise.all(group.map(async (one) => this.#sessions.push(await hold(one, folder, this.#holder))));
    }
  }

  begin(run: string, stages: readonly (readonly string[])[]): void {
    this.write({ version: STATE_VERSION, run, by: this.#holder, stages });
  }

  write(entry: object): void {
    const line = JSON.stringify({ at: new Date().toISOString(), ...entry });
    for (const { stdin } of this.#sessions) stdin.write(`${line}\n`);
  }

  async release(): Promise<void> {
    const open = this.#sessions.splice(0).filter(({ exitCode, signalCode }) => exitCode === null && !signalCode);
    await Promise.all(open.map((session) => new Promise((closed) => session.on("close", closed).stdin.end())));
  }
}
