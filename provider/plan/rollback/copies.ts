import { moveReached } from "../../formats/ledger.ts";
import { linesOf } from "../../formats/text.ts";
import type { Host } from "../../model/host.ts";
import type { HostFile } from "../../model/probe.ts";
import type { Problem } from "../../problem.ts";
import type { Version } from "./history.ts";

export interface Verdict {
  /** Missing if the file has to stay as it is. */
  readonly version?: Version;
  readonly note?: string;
  readonly refusal?: Problem;
}

/** Where a run recorded no hash, the host's progress knows only the file's last write. `since` is the repair's start. */
function looksCut(host: Host, path: string, copy: HostFile, later: string, since: number): boolean {
  const record = host.progress.files[path];
  if (record && moveReached(record, copy.hash) !== undefined) return false;
  if (copy.content === "") return later !== "";
  if (!copy.content.endsWith("\n") && later.endsWith("\n")) return true;
  // With no earlier write in this repair, a whole copy would have had the recorded hash.
  const isOnlyWrite = (record?.before.move ?? 0) < since;
  const isShorter = record ? linesOf(copy.content).length < linesOf(later).length : later.startsWith(copy.content);
  return isOnlyWrite && isShorter && later !== copy.content && !/-----END [A-Z ]+-----\s*$/.test(copy.content);
}

/** Which of the versions of one file, oldest first, it goes back to. */
export function chooseVersion(host: Host, versions: readonly Version[], since: number): Verdict {
  const [version, ...newer] = versions;
  if (!version?.from || version.link) return { version };
  const { path, from, hash } = version;
  const [copy, now] = [host.files[from], host.files[path]];
  if (hash && hash === now?.hash) return {};
  if (!copy) return { note: `${host.name}: ${path} stays, since its copy ${from} is gone or too large to read.` };
  const next = newer
    .map((one) => host.files[one.from ?? ""]?.content ?? "")
    .find((one) => one.length > copy.content.length);
  const later = next ?? now?.content ?? "";
  if (hash ? hash === copy.hash : !looksCut(host, path, copy, later, since)) return { version };
  // A run that could not copy a file did not change it, so the next run found it as it was.
  if (!hash && next?.startsWith(copy.content)) return chooseVersion(host, newer, since);
  const wasWritten = hash !== undefined || (host.progress.files[path]?.after.move ?? 0) >= since;
  if (!wasWritten) return { note: `${host.name}: ${path} stays, since its copy ${from} is not whole.` };
  return {
    refusal: {
      node: host.name,
      found: `${from} is damaged: it is not what ${path} held before the repair.`,
      remedy: `Put the right content there, or delete it to leave ${path} as it is.`,
    },
  };
}
