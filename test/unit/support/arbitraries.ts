import * as fc from "fast-check";
import { vi } from "vitest";
import { FILE_STYLES } from "./file-styles.ts";

// Hundreds of cases can outlast the usual limit on a busy machine.
vi.setConfig({ testTimeout: 120_000 });

const RUNS = Number(process.env.KUBEMEND_PROPERTY_RUNS ?? 200);

/**
 * Checks a property on the same cases every time. `check` gets one value of each arbitrary, under its key.
 * A slow one takes only a `share` of the usual number of cases.
 */
export const forAll = (arbitraries, check, share = 1) =>
  fc.assert(
    fc.property(fc.record(arbitraries), (values) => void check(values)),
    { seed: 20240607, numRuns: Math.ceil(RUNS * share) },
  );

export const oneOf = (...values) => fc.constantFrom(...values);
export const some = (values, minLength = 0) => fc.shuffledSubarray(values, { minLength });

export const style = oneOf(...FILE_STYLES.map(([, styled]) => styled));
/** For edits that add or drop a file's last line, after which it may end either way. */
export const endedStyle = style.filter((styled) => styled("a\n").endsWith("\n"));
export const gap = oneOf(" ", "  ", "\t");
export const quote = oneOf("", '"', "'");
/** The last bytes of "à" and "Å" are white space to JavaScript or to YAML 1.1, when read one by one. */
export const comment = oneOf("", " # ours", " # voil\xC3\xA0", " # \xC3\x85", ` # it's "$&"`);

// Each is a part of another, so that an edit of less than a whole address shows.
export const IPV4 = ["10.0.1.1", "10.0.1.11", "10.0.1.111", "110.0.1.1", "10.0.1.2", "10.0.11.1"];
export const IPV6 = ["fd00::1", "fd00::11", "fd00::1:1", "fd00:1::1", "fd00::a", "2001:db8::1"];
export const family = oneOf(IPV4, IPV6);

export const bracketed = (address) => (address.includes(":") ? `[${address}]` : address);
export const inverse = (map) => Object.fromEntries(Object.entries(map).map(([old, next]) => [next, old]));

const permutation = (addresses) =>
  some(addresses, addresses.length).map((next) => addresses.map((old, index) => [old, next[index]]));

/** Swaps and rotations within each family, which a second pass would spoil. */
export const addressMap = fc
  .tuple(permutation(IPV4), permutation(IPV6))
  .map((pairs) => Object.fromEntries(pairs.flat().filter(([old, next]) => old !== next)));

/** Masters of one family, of which at least one stays. */
export const masters = fc
  .record({
    addresses: family.chain((all) => some(all, 1)),
    fates: fc.array(oneOf("stays", "leaves", "joins"), { minLength: 6 }),
  })
  .map(({ addresses, fates }) => {
    const all = addresses.map((address, index) => ({
      address,
      name: `m${index}`,
      fate: index ? fates[index] : "stays",
    }));
    const [staying, left, joined] = ["stays", "leaves", "joins"].map((fate) => all.filter((one) => one.fate === fate));
    return {
      staying,
      left,
      joined,
      before: all.filter(({ fate }) => fate !== "joins"),
      after: [...staying, ...joined],
    };
  });

export function nodeChangesOf({ after, left, joined }, role) {
  const holders = (machines) => machines.map(({ name, address }) => ({ name, address, role }));
  return { nodeList: holders(after), left: holders(left), joined: holders(joined) };
}
