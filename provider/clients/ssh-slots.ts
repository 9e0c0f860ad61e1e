import { setImmediate } from "node:timers/promises";

type HangUp = () => void;

/** Limits how many connections are open. One that is idle keeps its slot until another needs it. */
export class Slots {
  #free: number;
  readonly #idle = new Set<HangUp>();
  readonly #queue: (() => void)[] = [];

  constructor(count: number) {
    this.#free = count;
  }

  get hasQueue(): boolean {
    return this.#queue.length > 0;
  }

  async take(): Promise<void> {
    if (this.#free > 0) return void this.#free--;
    const turn = new Promise<void>((resolve) => this.#queue.push(resolve));
    void this.#makeRoom();
    return turn;
  }

  giveBack(): void {
    const next = this.#queue.shift();
    if (next) next();
    else this.#free++;
  }

  /** `hangUp` has to give its slot back. */
  offer(hangUp: HangUp): void {
    this.#idle.add(hangUp);
    void this.#makeRoom();
  }

  withdraw(hangUp: HangUp): void {
    this.#idle.delete(hangUp);
  }

  async #makeRoom(): Promise<void> {
    // A command that follows at once should find its connection open.
    await setImmediate();
    const [hangUp] = this.#idle;
    if (!hangUp || this.#queue.length === 0) return;
    this.#idle.delete(hangUp);
    hangUp();
  }
}
