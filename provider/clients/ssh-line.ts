import pLimit from "p-limit";
import { messageOf, RepairError } from "../problem.ts";
import { lastLines } from "./process.ts";
import { Master } from "./ssh-master.ts";
import type { Target } from "./ssh-options.ts";
import { Slots } from "./ssh-slots.ts";

// sshd starts to drop logins when 10 are under way, and a jump host sees all of ours.
const logins = pLimit(8);
// Each open connection is a process of about 2 MB.
const slots = new Slots(32);

/** Keeps a host logged in to. One that may hang up does so when it is idle and another host waits, and logs in again. */
export class Line {
  readonly #target: Target;
  #mayHangUp: boolean;
  #hasSlot = false;
  #master!: Master;
  /** None while it has hung up. */
  #login?: Promise<void>;
  #isOpen = false;
  #isClosed = false;
  #users = 0;

  private constructor(target: Target, mayHangUp: boolean) {
    this.#target = target;
    this.#mayHangUp = mayHangUp;
  }

  /** Rejects with a `LoginError`. */
  static async open(target: Target, mayHangUp: boolean): Promise<Line> {
    const line = new Line(target, mayHangUp);
    await (line.#login = line.#logIn());
    return line;
  }

  get master(): Master {
    return this.#master;
  }

  get isLost(): boolean {
    return this.#isClosed || (this.#isOpen && this.#master.isLost);
  }

  /** Whether it is going to hang up for another host as soon as it is idle. */
  get isAwaited(): boolean {
    return this.#hasSlot && slots.hasQueue;
  }

  async #logIn(): Promise<void> {
    if (this.#mayHangUp) {
      await slots.take();
      this.#hasSlot = true;
    }
    try {
      if (!this.#isClosed) this.#master = await logins(() => Master.logIn(this.#target));
      this.#isOpen = true;
    } finally {
      if (!this.#isOpen || this.#isClosed) this.close();
      if (!this.#mayHangUp) this.#giveUpSlot();
    }
  }

  #giveUpSlot(): void {
    slots.withdraw(this.#hangUp);
    if (this.#hasSlot) slots.giveBack();
    this.#hasSlot = false;
  }

  readonly #hangUp = (): void => {
    // A lost connection stays lost: the host may have restarted.
    if (this.isLost) return this.close();
    this.#master.close();
    this.#isOpen = false;
    this.#login = undefined;
    this.#giveUpSlot();
  };

  /** Runs `work` with the connection open. */
  async use<T>(name: string, work: () => Promise<T>): Promise<T> {
    this.#users++;
    slots.withdraw(this.#hangUp);
    try {
      await (this.#login ??= this.#logIn()).catch((error: unknown) => {
        throw new RepairError(`${name}: a further login failed: ${lastLines(messageOf(error), 1)}`);
      });
      return await work();
    } finally {
      if (--this.#users === 0 && this.#hasSlot) slots.offer(this.#hangUp);
    }
  }

  /** For a tunnel or a stream, which outlasts a command. */
  keepOpen(name: string): Promise<void> {
    this.#mayHangUp = false;
    this.#giveUpSlot();
    return this.use(name, () => Promise.resolve());
  }

  close(): void {
    this.#isClosed = true;
    if (this.#isOpen) this.#master.close();
    this.#giveUpSlot();
  }
}
