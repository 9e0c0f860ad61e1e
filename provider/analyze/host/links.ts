import { moveReached, type Progress } from "../../formats/ledger.ts";
import type { HostFile } from "../../model/probe.ts";

type Files = Readonly<Record<string, HostFile>>;

/** The same for all paths that lead to one file. An inode may be used again between two reads, so the hash counts too. */
export function identityOf(files: Files, path: string): string {
  const file = files[path];
  return file?.inode ? `${file.inode} ${file.hash}` : path;
}

/** Every known path that leads to the same file as this one, which comes first. */
export function namesOf(files: Files, path: string): string[] {
  const identity = identityOf(files, path);
  return [path, ...Object.keys(files).filter((other) => other !== path && identityOf(files, other) === identity)];
}

/** A file that has followed a move under one name has followed it under all. */
export function sharedByLinks(progress: Progress, files: Files): Progress {
  const linked = [...Map.groupBy(Object.keys(files), (path) => identityOf(files, path)).values()];
  const shared = linked.flatMap((names) => {
    const hash = files[names[0] ?? ""]?.hash ?? "";
    const [furthest] = names
      .flatMap((name) => progress.files[name] ?? [])
      .sort((a, b) => (moveReached(b, hash) ?? -1) - (moveReached(a, hash) ?? -1) || b.after.move - a.after.move);
    return furthest ? names.map((name) => [name, furthest] as const) : [];
  });
  return { ...progress, files: { ...progress.files, ...Object.fromEntries(shared) } };
}
