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
