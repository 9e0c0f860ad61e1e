import { parseAddress } from "./address.ts";

export interface Socket {
  /** Both ends as `ss` prints them. */
  readonly ends: readonly [local: string, peer: string];
  readonly local: string;
  readonly peer: string;
  /** Empty for the kernel's own. */
  readonly program: string;
}

/** A server that listens on both families sees an IPv4 address as `::ffff:a.b.c.d`. */
function addressOf(end: string): string {
  const bare = end.replace(/:\d+$/, "").replace(/^\[|\]|%.*/g, "");
  return parseAddress(bare.replace(/^::ffff:(?=\d+\.)/, "")) ?? bare;
}

/** Reads the output of `ss -tnp state established`. */
export function readSockets(output: string): Socket[] {
  return [...output.matchAll(/^\d+ +\d+ +(\S+) +(\S+)(?: +users:\(\("([^"]*))?/gm)].map(
    ([, local = "", peer = "", program = ""]) => ({
      ends: [local, peer],
      local: addressOf(local),
      peer: addressOf(peer),
      program,
    }),
  );
}

export interface Listener {
  /** `*` for every address. */
  readonly address: string;
  readonly port: number;
  /** The connections that it has yet to accept. */
  readonly waiting: number;
  readonly program: string;
}

/** Reads the output of `ss -ltnp`. */
export function readListeners(output: string): Listener[] {
  return [...output.matchAll(/^LISTEN +(\d+) +\d+ +(\S+):(\d+) +\S+(?: +users:\(\("([^"]*))?/gm)].map(
    ([, waiting, bound = "", port, program = ""]) => {
      const address = addressOf(`${bound}:${port}`);
      const isAny = address === "0.0.0.0" || address === "::";
      return { address: isAny ? "*" : address, port: Number(port), waiting: Number(waiting), program };
    },
  );
}
