import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, RepairError } from "../problem.ts";

function writeOver(path: string, content: Buffer): void {
  const descriptor = fs.openSync(path, "r+");
  try {
    fs.writeFileSync(descriptor, content);
    fs.ftruncateSync(descriptor, content.length);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The old content fits in the room that the file has, so a full disk cannot keep it from going back. */
function overwrite(path: string, content: Buffer, spare: string): void {
  const before = fs.readFileSync(path);
  const kept = `${spare}.old`;
  try {
    fs.writeFileSync(spare, before, { mode: 0o600, flag: "wx", flush: true });
    fs.renameSync(spare, kept);
    writeOver(path, content);
  } catch (error) {
    if (!fs.readFileSync(path).equals(before)) writeOver(path, before);
    fs.rmSync(kept, { force: true });
    throw error;
  }
  fs.rmSync(kept);
}

/** False for a file that is mounted by itself, or that a copy cannot be given the owner of. */
function tookPlace(temporary: string, path: string, { uid, gid, mode }: fs.Stats): boolean {
  try {
    fs.chownSync(temporary, uid, gid);
    fs.chmodSync(temporary, mode);
    fs.renameSync(temporary, path);
    return true;
  } catch {
    fs.rmSync(temporary);
    return false;
  }
}

/** Writes a file on this machine whole or not at all. Its links, owner and mode stay. */
export function saveFile(name: string, content: string | Buffer): void {
  const found = fs.statSync(name, { throwIfNoEntry: false });
  // Such as /dev/stdout, which has no content to lose.
  if (found && !found.isFile()) return fs.writeFileSync(name, content);
  const path = found ? fs.realpathSync(name) : name;
  const temporary = join(dirname(path), `.kubemend-${randomBytes(4).toString("hex")}`);
  try {
    if (found && found.nlink > 1) return overwrite(path, Buffer.from(content), temporary);
    fs.writeFileSync(temporary, content, { mode: found ? 0o600 : 0o666, flag: "wx", flush: true });
    if (!found) fs.renameSync(temporary, path);
    else if (!tookPlace(temporary, path, found)) overwrite(path, Buffer.from(content), temporary);
  } catch (error) {
    const kept = fs.existsSync(`${temporary}.old`) ? `Its content is in ${temporary}.old.` : "It is as it was.";
    throw new RepairError(`${name} cannot be written: ${messageOf(error)}. ${kept}`);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
