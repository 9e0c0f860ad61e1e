import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

/** A folder that lasts as long as the test file. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "kubemend-unit-")));
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}
