import { unique } from "../../collections.ts";
import type { Link, Original } from "../../formats/ledger.ts";
import type { HostFile } from "../../model/probe.ts";
import { RepairError } from "../../problem.ts";
import type { Location } from "./locate.ts";

/** One real file, and what it is to hold. */
export interface Target extends Location, Pick<Write, "like" | "rewound" | "besideMoves"> {
  readonly content: string;
  /** Every known path that leads to it. */
  readonly names: readonly Location[];
  /** The links whose own content gives way to that of the file that they lead to. */
  readonly overruled: readonly string[];
}

const identityOf = ({ inode, real }: Location): string => inode ?? real;

/** Merges the writes that lead to one file, and keeps their order. */
export function targetsOf(host: string, writes: readonly Write[], known: readonly Location[]): Target[] {
  const located = writes.flatMap((write) =>
    known.filter(({ path }) => path === write.path).map((location) => ({ ...location, ...write })),
  );
  const removed = located.filter(({ content, link }) => content === undefined && !link);
  const filled = located.filter(({ content }) => content !== undefined);
  return [...Map.groupBy(filled, identityOf)].flatMap(([identity, group]) => {
    const chosen = group.find(({ link }) => !link) ?? group[0];
    if (!chosen) return [];
    const { path, real, inode, hash, content = "" } = chosen;
    if (inode && !hash) throw new RepairError(`${host}: ${path} leads to no regular file. Move it aside.`);
    const others = group.filter((one) => one.content !== content);
    // A sibling may have two files where this host has a link, and whoever made the link wants one.
    const rival =
      others.find(({ like, link, rewound }) => !like || !link || rewound || chosen.link) ??
      removed.find((one) => one.real === real);
    if (rival) {
      throw new RepairError(
        `${host}: ${path} and ${rival.path} are one file, but need different contents. Replace the link with a copy.`,
      );
    }
    const names = known.filter((one) => identityOf(one) === identity);
    return { ...chosen, content, names, overruled: others.map((one) => one.path) };
  });
}

/** What a path is that is about to be removed or to become a link. */
export function originalAt({ path, real, link, inode, hash }: Location, known: readonly Location[]): Original {
  const twin = inode && known.find((other) => other.inode === inode && other.real !== real);
  const was: Link | undefined = link ? { to: link } : twin ? { to: twin.real, hard: true } : undefined;
  return { path, hash, link: was };
}

/** A file that is new is noted by its real path, so that a link that led to nothing outlasts a rollback. */
export function originalsOf({ real, hash, names }: Target, written: readonly string[]): Original[] {
  const paths = unique(names.map(({ path }) => path)).filter((path) => written.includes(path));
  return hash ? paths.map((path) => ({ path, hash })) : [{ path: real }];
}

export interface Write {
  readonly path: string;
  /** Without content, the file is set aside. */
  readonly content?: string;
  /** For a file that the host does not have yet. */
  readonly like?: Pick<HostFile, "mode" | "owner">;
  /** It is put back as it was, so it has followed no move. */
  readonly rewound?: boolean;
  /** It changes for another reason than a move, and has followed the same ones as before. */
  readonly besideMoves?: boolean;
}
