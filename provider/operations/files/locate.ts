import type { Connection } from "../../clients/ssh.ts";
import { type Original, type Originals, ORIGINALS_FILE, readState } from "../../formats/ledger.ts";
import { readPathList } from "../../formats/paths.ts";
import { sh } from "../../formats/shell.ts";
import { toUtf8 } from "../../formats/text.ts";

/** What is at a path on a host. */
export interface Location {
  readonly path: string;
  /** Without symbolic links. */
  readonly real: string;
  /** What it says, if the path is itself a symbolic link. */
  readonly link?: string;
  /** Missing if it leads to nothing. */
  readonly inode?: string;
  /** Missing unless it leads to a regular file. */
  readonly hash?: string;
}

const DEFINE_LOCATE = sh`
  locate() {
    for path; do
      readlink -mz "$path" &&
        if [ -L "$path" ]; then readlink -z "$path"; else printf '\0'; fi &&
        if [ -e "$path" ]; then stat -L --printf %d:%i "$path"; fi && printf '\0' &&
        if [ -f "$path" ]; then sha256sum <"$path"; fi && printf '\0' || return
    done
  }`;

/** Where these paths lead now, and what the run in `folder` has kept on this host so far. Only reads. */
export async function locate(
  connection: Pick<Connection, "run">,
  folder: string,
  paths: readonly string[],
): Promise<{ at: (path: string) => Location; kept: readonly Original[] }> {
  const record = `${folder}/${ORIGINALS_FILE}`;
  const output = await connection.run(sh`
    ${DEFINE_LOCATE}
    found=$({ locate ${paths} && printf end; } | base64 -w0)
    printf %s "$found" | base64 -d | tail -c 3 | grep -qx end
    echo "$found"; [ ! -e ${record} ] || cat ${record}`);
  const [list = "", originals] = output.split("\n");
  const fields = readPathList(list);
  const at = (path: string): Location => {
    const start = paths.indexOf(path) * 4;
    const [real = path, link, inode, sum] = fields.slice(start, start + 4).map((field) => field || undefined);
    return { path, real, link, inode, hash: sum?.split(" ")[0] };
  };
  return { at, kept: originals ? readState<Originals>(record, toUtf8(originals)).files : [] };
}
