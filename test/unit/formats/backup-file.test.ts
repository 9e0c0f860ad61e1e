import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { isBackupFile, openBackup, sealBackup } from "../../../provider/formats/backup-file.ts";
import { scratchFolder } from "../support/scratch.ts";

const PASSPHRASE = "correct horse";
const FRAMING = 20;
const path = join(scratchFolder(), "backup");
const pieces = [randomBytes(1000), Buffer.alloc(0), randomBytes(1000)];
const frames = await Array.fromAsync(sealBackup(PASSPHRASE, { key: "a CA key" }, pieces));
const sealed = Buffer.concat(frames);

function opened(content, passphrase = PASSPHRASE) {
  writeFileSync(path, content);
  return buffer(openBackup(path, passphrase));
}

test("a backup gives back its description and its snapshot, and shows neither", async () => {
  expect(await opened(sealed)).toEqual(Buffer.concat([Buffer.from('{"key":"a CA key"}'), ...pieces]));
  expect(await isBackupFile(path)).toBe(true);
  expect([sealed.includes("a CA key"), sealed.includes(pieces[0])]).toEqual([false, false]);
});

test("a plain snapshot is not taken for a backup", async () => {
  writeFileSync(path, pieces[0]);
  expect(await isBackupFile(path)).toBe(false);
});

test("a wrong passphrase is named", async () => {
  await expect(opened(sealed, "wrong horse")).rejects.toThrow("passphrase is wrong");
});

test.each([
  ["in its header", sealed.subarray(0, 40)],
  ["in a frame", sealed.subarray(0, -500)],
  ["between two frames", sealed.subarray(0, -FRAMING)],
])("one that ends %s is cut short", async (_, content) => {
  await expect(opened(content)).rejects.toThrow("cut short");
});

test.each([
  ["a flipped bit", sealed.map((byte, at) => (at === 600 ? byte ^ 1 : byte))],
  ["a missing frame", Buffer.concat(frames.toSpliced(2, 1))],
])("one with %s is damaged", async (_, content) => {
  await expect(opened(content)).rejects.toThrow(/^it is damaged/);
});

test("one of a newer version says so", async () => {
  const header = Buffer.from(frames[0].toString().replace('"version":1', '"version":2'));
  await expect(opened(Buffer.concat(frames.with(0, header)))).rejects.toThrow("newer kubemend");
});
