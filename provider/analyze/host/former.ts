// A host as it was when the cluster last worked.
import { present } from "../../collections.ts";
import type { WorkingHost } from "../../formats/last-working.ts";
import type { Ledger } from "../../formats/ledger.ts";
import { BYTES } from "../../formats/text.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import { dayOf } from "../../problem.ts";
import { interpretAs } from "./interpret.ts";

export interface FormerHost {
  /** Completes "from …". */
  readonly label: string;
  readonly savedAt: number;
  readonly host: Host;
  /** Nothing has moved or been upgraded since, as far as can be seen, so its settings still fit. */
  readonly isCurrent: boolean;
}

const lastUps = new WeakMap<WorkingHost, Host>();

/** It has none of the files that hold a key. */
export function asAtLastUp(host: Host): Host | undefined {
  const { lastWorking: last } = host;
  if (!last) return undefined;
  const files = Object.entries(last.files).flatMap(([path, { base64, ...file }]) =>
    base64 === undefined ? [] : [[path, { ...file, content: Buffer.from(base64, "base64").toString(BYTES) }] as const],
  );
  const units = Object.entries(last.units).map(([name, unit]) => [name, { ...unit, active: true }] as const);
  const probe = { ...host, files: Object.fromEntries(files), units: Object.fromEntries(units), startedAt: {} };
  const former =
    lastUps.get(last) ?? interpretAs(host.layout, host.name, { ...probe, kubeletVersion: last.kubeletVersion });
  lastUps.set(last, former);
  return former;
}

/** Newest first. One of another cluster is left out. */
export function formerHosts({ lastBackup }: Observed, ledger: Ledger | undefined, host: Host): FormerHost[] {
  const cluster = host.cluster ?? ledger?.cluster;
  const fits = (former: Host, move: number): boolean =>
    former.kubeletVersion === host.kubeletVersion &&
    componentsOf(host).every(({ name, image }) => (former.components[name]?.image ?? image) === image) &&
    (ledger?.moves ?? []).every(({ id, waiting }) => id <= move || waiting.includes(host.name));
  const [last, atLastUp] = [host.lastWorking, asAtLastUp(host)];
  const saved = lastBackup?.hosts.find(({ name }) => name === host.name);
  return present([
    last && atLastUp && last.cluster === (cluster ?? last.cluster)
      ? {
          label: `the \`up\` of ${dayOf(last.savedAt)}`,
          savedAt: last.savedAt,
          host: atLastUp,
          isCurrent: fits(atLastUp, last.move),
        }
      : undefined,
    lastBackup && saved && saved.cluster === (cluster ?? saved.cluster)
      ? {
          label: lastBackup.file,
          savedAt: lastBackup.createdAt,
          host: saved,
          isCurrent: fits(saved, saved.ledger?.moves.at(-1)?.id ?? 0),
        }
      : undefined,
  ]).sort((left, right) => right.savedAt - left.savedAt);
}
