import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export const lines = (...all: (string | string[])[]) => all.flat().join("\n") + "\n";

/** Writes files, given by path and content, below `root`. */
export async function writeTree(root: string, files: Record<string, string>) {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content);
  }
}
