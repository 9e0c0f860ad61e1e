import { type AddressMap, mapAddresses, parseAddress } from "./address.ts";
import { appendLines, editText, linesOf, withoutMark } from "./text.ts";

export interface HostsEntry {
  readonly address: string;
  readonly names: readonly string[];
}

export const HOSTS_FILE = "/etc/hosts";

function entryOf(line: string): HostsEntry | undefined {
  const [first = "", ...names] = withoutMark(line).replace(/#.*/s, "").trim().split(/\s+/);
  const address = parseAddress(first);
  return address ? { address, names: names.map((name) => name.toLowerCase()) } : undefined;
}

export function readHosts(content: string): HostsEntry[] {
  return linesOf(content).flatMap((line) => entryOf(line) ?? []);
}

/**
 * Maps addresses, but sets the line of a known name to that name's address.
 * Cloud-init or the operator may have corrected such a line already, and mapping it would undo a swap.
 */
export function moveHosts(content: string, map: AddressMap, addressOfName: Readonly<Record<string, string>>): string {
  const known = new Map(Object.entries(addressOfName));
  return linesOf(content)
    .map((line) => {
      const entry = entryOf(line);
      const address = entry?.names.map((name) => known.get(name)).find(Boolean);
      if (!entry || !address || !map[entry.address]) return mapAddresses(line, map);
      return address === entry.address ? line : mapAddresses(line, { [entry.address]: address });
    })
    .join("");
}

/** Drops the lines of machines that left, and adds entries for names that the file does not have. */
export function editHosts(content: string, add: readonly HostsEntry[], drop: readonly HostsEntry[]): string {
  const isNeeded = (line: string): boolean => {
    const entry = entryOf(line);
    // A line that also carries another name, such as a registry's, is still needed.
    return !drop.some(
      ({ address, names }) =>
        entry?.address === address && entry.names.every((name) => names.some((n) => `${name}.`.startsWith(`${n}.`))),
    );
  };
  const kept = editText(content, (text) => linesOf(text).filter(isNeeded).join(""));
  const known = readHosts(kept).flatMap(({ names }) => names);
  const missing = add.map(({ address, names }) => [address, ...names.filter((name) => !known.includes(name))]);
  return appendLines(
    kept,
    missing.filter((words) => words.length > 1).map((words) => words.join(" ")),
  );
}
