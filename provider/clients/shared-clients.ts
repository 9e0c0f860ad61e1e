interface Closable {
  close(): void;
}

interface Shared {
  readonly client: Closable;
  users: number;
}

/**
 * A client lasts for one use: a kept one would sit in its reconnect back-off while its server is back.
 * Only during a reading is it kept for the next use, which saves a tunnel and a handshake, and only until a use fails.
 */
export class SharedClients {
  readonly #kept = new Map<string, Shared>();
  #readings = 0;

  async during<T>(reading: () => Promise<T>): Promise<T> {
    this.#readings++;
    try {
      return await reading();
    } finally {
      if (--this.#readings === 0) for (const [key, shared] of this.#kept) this.#giveUp(key, shared);
    }
  }

  /** `key` has to differ where `make` would give another client. */
  async lend<Client extends Closable, T>(
    key: string,
    make: () => Client,
    use: (client: Client) => Promise<T>,
  ): Promise<T> {
    const shared = this.#kept.get(key) ?? { client: make(), users: 0 };
    if (this.#readings > 0) this.#kept.set(key, shared);
    shared.users++;
    let hasFailed = true;
    try {
      const result = await use(shared.client as Client);
      hasFailed = false;
      return result;
    } finally {
      shared.users--;
      if (hasFailed || this.#kept.get(key) !== shared) this.#giveUp(key, shared);
    }
  }

  #giveUp(key: string, shared: Shared): void {
    if (this.#kept.get(key) === shared) this.#kept.delete(key);
    if (shared.users === 0) shared.client.close();
  }
}
