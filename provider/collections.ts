import pLimit from "p-limit";

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function present<T>(items: readonly (T | undefined)[]): T[] {
  return items.filter((item) => item !== undefined);
}

export function sameItems<T>(left: readonly T[], right: readonly T[]): boolean {
  return left.every((item) => right.includes(item)) && right.every((item) => left.includes(item));
}

/** The values that occur most often; more than one means a tie. */
export function commonest<T>(items: readonly T[]): T[] {
  const groups = [...Map.groupBy(items, (item) => item)];
  const most = Math.max(...groups.map(([, group]) => group.length));
  return groups.filter(([, group]) => group.length === most).map(([value]) => value);
}

/** The first item for each key. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  return [...Map.groupBy(items, keyOf).values()].flatMap((group) => group.slice(0, 1));
}

/** As many as an API client has sockets, and as log in at once, so that no time limit runs in a queue. */
const AT_ONCE = 8;

/** Works through all items before it rejects, so that one failure leaves no other half done. */
export async function forAll<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const results = await Promise.allSettled(items.map((item) => limit(work, item)));
  const failure = results.find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}

/** For what is worked out from the same text again and again. The result is shared, so do not change it. */
export function remembered<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}
