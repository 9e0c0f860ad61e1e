import { PARKED_FOLDER, PARKED_SUMS } from "../../formats/ledger.ts";
import { isInside } from "../../formats/paths.ts";
import type { HostFile } from "../../model/probe.ts";
import { namesOf } from "./links.ts";

type Files = Readonly<Record<string, HostFile>>;

/** The files whose real content an interrupted run left in the parked folder. */
export function parkedPaths(files: Files): string[] {
  return Object.keys(files)
    .filter((path) => isInside(path, PARKED_FOLDER) && !isInside(path, PARKED_SUMS))
    .map((path) => path.slice(PARKED_FOLDER.length));
}

/** The files as they will be once the run that finds the parked ones has put back those that are whole. */
export function asUnparked(files: Files): Files {
  const real = parkedPaths(files).flatMap((path) => {
    const [standIn, parked, sum] = [files[path], files[PARKED_FOLDER + path], files[PARKED_SUMS + path]];
    const isWhole = parked && (sum ? sum.content.trim() === parked.hash : !standIn?.content.startsWith(parked.content));
    return isWhole ? namesOf(files, path).map((name) => [name, { ...parked, inode: standIn?.inode }] as const) : [];
  });
  return { ...files, ...Object.fromEntries(real) };
}
