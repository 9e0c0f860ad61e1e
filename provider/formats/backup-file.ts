import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from "node:crypto";
import { open } from "node:fs/promises";
import { RepairError } from "../problem.ts";

// Layout: one line of JSON, then frames. A frame is a 4-byte length and AES-256-GCM text with its tag.
// The nonce is the frame's number, the first frame holds the hosts, and an empty frame ends the file.
const FORMAT = "kubemend-backup";
const VERSION = 1;
const TAG = 16;
const SCRYPT = { N: 2 ** 16, r: 8, p: 1, maxmem: 2 ** 27 };

/** A file is read several times in a row, and deriving its key takes 64 MiB each time. */
const keys = new Map<string, Buffer>();

function keyFor(passphrase: string, salt: string): Buffer {
  const id = JSON.stringify([passphrase, salt]);
  const key = keys.get(id) ?? scryptSync(passphrase, salt, 32, SCRYPT);
  keys.set(id, key);
  return key;
}

function nonce(frame: number): Buffer {
  const bytes = Buffer.alloc(12);
  bytes.writeUInt32BE(frame, 8);
  return bytes;
}

export async function* sealBackup(
  passphrase: string,
  description: unknown,
  snapshot: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  const salt = randomBytes(16).toString("hex");
  const key = keyFor(passphrase, salt);
  let frame = 0;
  const seal = (plain: Buffer): Buffer => {
    const cipher = createCipheriv("aes-256-gcm", key, nonce(frame++));
    const length = Buffer.alloc(4);
    length.writeUInt32BE(plain.length + TAG);
    return Buffer.concat([length, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  };
  yield Buffer.from(`${JSON.stringify({ format: FORMAT, version: VERSION, salt })}\n`);
  yield seal(Buffer.from(JSON.stringify(description)));
  for await (const chunk of snapshot) if (chunk.length > 0) yield seal(chunk);
  yield seal(Buffer.alloc(0));
}

async function headerLine(path: string): Promise<string | undefined> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(256), 0, 256, 0).finally(() => file.close());
  const line = buffer.toString("latin1").split("\n")[0];
  return line?.startsWith(`{"format":"${FORMAT}"`) ? line : undefined;
}

export async function isBackupFile(path: string): Promise<boolean> {
  return (await headerLine(path)) !== undefined;
}

/** Yields the description as JSON, then the snapshot in pieces. Each piece is authenticated before it is handed out. */
export async function* openBackup(path: string, passphrase: string): AsyncGenerator<Buffer, void> {
  const line = (await headerLine(path)) ?? "";
  if (!line.endsWith("}")) throw new RepairError("it is cut short or damaged");
  const header = JSON.parse(line) as { version?: number; salt: string };
  if (header.version !== VERSION) throw new RepairError("it was written by a newer kubemend");
  const key = keyFor(passphrase, header.salt);
  const file = await open(path);
  const { size } = await file.stat();
  let position = line.length + 1;
  const take = async (length: number): Promise<Buffer> => {
    if (position + length > size) throw new RepairError("it is cut short or damaged");
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, position);
    position += length;
    return buffer;
  };
  try {
    for (let frame = 0; ; frame++) {
      const plain = unseal(key, frame, await take((await take(4)).readUInt32BE()));
      if (plain.length === 0) return;
      yield plain;
    }
  } finally {
    await file.close();
  }
}

function unseal(key: Buffer, frame: number, sealed: Buffer): Buffer {
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, nonce(frame), { authTagLength: TAG });
    decipher.setAuthTag(sealed.subarray(-TAG));
    const plain = decipher.update(sealed.subarray(0, -TAG));
    // It checks the tag, and adds no bytes.
    decipher.final();
    return plain;
  } catch {
    throw new RepairError(frame === 0 ? "the passphrase is wrong, or the file is damaged" : "it is damaged");
  }
}
