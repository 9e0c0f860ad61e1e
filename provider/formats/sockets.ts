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
