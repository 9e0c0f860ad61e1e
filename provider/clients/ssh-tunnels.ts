import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { joinHostPort } from "../formats/address.ts";
import { type Script, sh } from "../formats/shell.ts";
import { RepairError } from "../problem.ts";
import { lastLines, outcomeOf } from "./process.ts";
import { afterReady } from "./ssh-loader.ts";
import type { Master } from "./ssh-master.ts";

type Start = (script: Script) => ChildProcessWithoutNullStreams;

/** Runs `then` on a host with a TCP connection open as descriptor 3. bash is on every host, where netcat is not. */
export function connected(host: string, port: number, then = ""): Script {
  return sh`bash -c ${`exec 3<>"/dev/tcp/$1/$2" || exit; ${then}`} bash ${host} ${port}`;
}

/** Copies both ways until either side closes. */
const RELAY = "exec 4<&0; { cat <&4 >&3; kill $$; } >/dev/null 2>&1 & exec cat <&3";

/** Sockets here that lead to a host's ports: by sshd's forwarding, or through sessions where that is turned off. */
export class Tunnels {
  readonly #name: string;
  readonly #master: Master;
  readonly #start: Start;
  readonly #sockets = new Map<string, Promise<string>>();
  readonly #relays: Server[] = [];
  #count = 0;

  constructor(name: string, master: Master, start: Start) {
    this.#name = name;
    this.#master = master;
    this.#start = start;
  }

  async socketTo(host: string, port: number): Promise<string> {
    const remote = joinHostPort(host, port);
    this.#assertConnected();
    if (!this.#master.prohibitsTunnels) {
      const forwarded = await this.#once(remote, (path) => this.#forward(path, remote));
      if (!this.#master.prohibitsTunnels) return forwarded;
    }
    await this.#once("bash", () => this.#assertBash());
    return this.#once(`relay ${remote}`, (path) => this.#relay(path, host, port));
  }

  #assertConnected(): void {
    if (this.#master.isLost) throw new RepairError(`${this.#name}: the SSH connection was lost.`);
  }

  async #assertBash(): Promise<void> {
    const session = this.#start(sh`command -v bash >/dev/null || exit 127`);
    session.stdin.end();
    const { code, stderr } = await outcomeOf(session);
    if (code === 0) return;
    const cause = code === 127 ? "it has no bash" : lastLines(stderr, 1);
    throw new RepairError(`${this.#name}: its sshd forbids forwarding, and a session cannot stand in (${cause}).`);
  }

  /** Keeps a socket that was set up, and forgets one that failed. */
  #once(key: string, setUp: (path: string) => Promise<void>): Promise<string> {
    const known = this.#sockets.get(key);
    if (known) return known;
    const path = join(this.#master.folder, `tunnel-${this.#count++}`);
    const socket = setUp(path).then(() => path);
    socket.catch(() => this.#sockets.delete(key));
    this.#sockets.set(key, socket);
    return socket;
  }

  async #forward(path: string, remote: string): Promise<void> {
    const { code, stderr } = await this.#master.listen(path, remote);
    this.#assertConnected();
    if (code !== 0) {
      throw new RepairError(`${this.#name}: ssh made no tunnel to ${remote} (${lastLines(stderr, 1) || "no answer"}).`);
    }
    const trial = connect(path).on("error", () => undefined);
    await once(trial, "connect");
    // sshd answers in order, so a refusal of the trial has been printed by the time that the echo is back.
    await this.#master.echoes().finally(() => trial.destroy());
    await setImmediate();
    this.#assertConnected();
  }

  async #relay(path: string, host: string, port: number): Promise<void> {
    const carry = (socket: Socket): void => {
      const session = this.#start(sh`exec ${connected(host, port, RELAY)}`);
      session.stderr.resume();
      socket.on("close", () => session.stdin.end()).pipe(session.stdin);
      // As with a forwarded socket, a port that cannot be reached shows as a connection that closes.
      pipeline(afterReady(session.stdout), socket).catch(() => socket.destroy());
    };
    const server = createServer(carry).unref();
    this.#relays.push(server);
    await once(server.listen(path), "listening");
  }

  close(): void {
    for (const server of this.#relays) server.close();
  }
}
