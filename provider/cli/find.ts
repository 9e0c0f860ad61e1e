import { analyze } from "../analyze/analyze.ts";
import { asStaleReference, type StaleReference, scannedPlaces } from "../analyze/scan/stale-references.ts";
import { unique } from "../collections.ts";
import { inspect } from "../engine.ts";
import { addressesIn, parseAddress } from "../formats/address.ts";
import { linesOf } from "../formats/text.ts";
import { search } from "../observe/scan/scan.ts";
import { describeSkipped, gapsIn } from "../plan/preflight/scan.ts";
import { RepairError } from "../problem.ts";
import { print, warn } from "./print.ts";
import { readStack } from "./stack.ts";
import { table } from "./table.ts";

function row({ place, texts, certificates, known }: StaleReference, address: string): string[] {
  const holds = (text: string): boolean => addressesIn(text).includes(address);
  const where = texts.flatMap(({ key, text }) =>
    key ? (holds(text) ? key : []) : linesOf(text).flatMap((line, index) => (holds(line) ? `line ${index + 1}` : [])),
  );
  const all = unique([...(certificates.length > 0 ? ["a certificate"] : []), ...where]);
  return [
    place,
    known ? "follows" : "on request",
    [...all.slice(0, 5), ...(all.length > 5 ? ["and more"] : [])].join(", "),
  ];
}

export async function find(written: string, stack: string | undefined): Promise<number> {
  const address = parseAddress(written.trim().replace(/^\[(.*)\]$/, "$1"));
  if (!address) throw new RepairError(`"${written}" is no IP address. Give one without a port or a prefix.`);
  const { project, ...declaration } = await readStack(stack);
  const { spec } = declaration;
  const { cluster, scan } = await inspect(declaration, project, async (observed, pool) => {
    const analyzed = analyze(pool.spec, observed);
    return { cluster: analyzed, scan: await search(pool, analyzed, [address]) };
  });
  const { observed } = cluster;
  const found = scannedPlaces({ ...cluster, observed: { ...observed, scan } }).flatMap(
    (scanned) => asStaleReference(scanned, { [address]: address }) ?? [],
  );
  const unread = spec.nodes
    .filter(({ name, absent }) => !absent && !(name in observed.hosts))
    .map(({ name }) => ({
      node: name,
      found: `it was not searched. ${observed.noAccess[name]?.problem.found ?? ""}`.trim(),
    }));
  const rows = found.map((one) => row(one, address));
  print(rows.length > 0 ? table([["PLACE", "IN A MOVE", "WHERE"], ...rows]) : `No place holds ${address}.`);
  print(`\n${describeSkipped(scan)}`);
  warn([...unread, ...gapsIn(scan)]);
  return rows.length > 0 ? 0 : 1;
}
