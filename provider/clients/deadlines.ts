// A call on a new connection takes a tunnel, TLS and the call itself.
const ROUND_TRIPS = 8;
const MOST_SECONDS = 20;

/** What the link adds to a call. `roundTrip` is in milliseconds. */
export function secondsOfCall(roundTrip: number): number {
  return (ROUND_TRIPS * roundTrip) / 1000;
}

/** How much longer than on a local network the calls to one server may take. It grows when they are slow or time out. */
export class Deadlines {
  #lastSeconds = 0;

  /** Lends `use` the seconds to add to each deadline. `roundTrip` is the link's, in milliseconds. */
  async during<T>(roundTrip: number, use: (slack: number) => Promise<T>): Promise<T> {
    const started = Date.now();
    try {
      return await use(secondsOfCall(roundTrip) + Math.min(MOST_SECONDS, 2 * this.#lastSeconds));
    } finally {
      this.#lastSeconds = (Date.now() - started) / 1000;
    }
  }
}
