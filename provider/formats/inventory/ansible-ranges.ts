import { RepairError } from "../../problem.ts";

const RANGE = /^([^[]*)\[(\d*|[A-Za-z]):(\d+|[A-Za-z])(?::([1-9]\d*))?\](.*)$/;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MOST_HOSTS = 65_536;

interface Range {
  readonly head: string;
  readonly items: readonly string[];
  readonly step?: string;
  readonly tail: string;
}

function firstRange(pattern: string): Range | undefined {
  const match = RANGE.exec(pattern);
  if (!match) return undefined;
  const [, head = "", first = "", last = "", step, tail = ""] = match;
  const numeric = /\d/.test(last);
  const valueOf = (bound: string): number => (numeric ? Number(bound) : LETTERS.indexOf(bound));
  const [start, stride] = [valueOf(first), Number(step ?? 1)];
  const length = Math.floor((valueOf(last) - start) / stride) + 1;
  if (!(start >= 0 && length > 0 && length <= MOST_HOSTS)) {
    throw new RepairError(`The inventory's ${pattern} is no usable range of hosts.`);
  }
  const width = first.startsWith("0") ? first.length : 0;
  const spell = (value: number): string => (numeric ? String(value).padStart(width, "0") : LETTERS.charAt(value));
  return { head, items: Array.from({ length }, (_, index) => spell(start + index * stride)), step, tail };
}

/** The hosts that a pattern such as `node[01:03].example.com` stands for. */
export function expandHosts(pattern: string): string[] {
  const range = firstRange(pattern);
  if (!range) return [pattern];
  return range.items.flatMap((item) => expandHosts(range.head + item + range.tail));
}

/** Patterns for the same hosts in the same order, with the given host on its own. */
export function splitAround(pattern: string, host: string): string[] {
  const range = firstRange(pattern);
  if (!range) return [pattern];
  const { head, items, step, tail } = range;
  const at = items.findIndex((item) => expandHosts(head + item + tail).includes(host));
  if (at < 0) return [pattern];
  const spell = (part: readonly string[]): string[] =>
    (part.length > 1 ? [`[${part[0]}:${part.at(-1)}${step ? `:${step}` : ""}]`] : part).map(
      (middle) => head + middle + tail,
    );
  return [...spell(items.slice(0, at)), ...splitAround(head + items[at] + tail, host), ...spell(items.slice(at + 1))];
}
