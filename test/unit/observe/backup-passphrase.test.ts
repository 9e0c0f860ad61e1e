import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { backupPassphrase } from "../../../provider/observe/snapshot.ts";
import { scratchFolder } from "../support/scratch.ts";

const project = scratchFolder();

beforeEach(() => {
  vi.stubEnv("KUBEMEND_BACKUP_PASSPHRASE", undefined);
  vi.stubEnv("PULUMI_CONFIG_PASSPHRASE", undefined);
  vi.stubEnv("PULUMI_CONFIG_PASSPHRASE_FILE", "secret");
});
afterEach(() => vi.unstubAllEnvs());

test.each(["two wörds", "two wörds\n", "\ufefftwo wörds\r\n"])("a passphrase file of %j is read", (content) => {
  writeFileSync(join(project, "secret"), content);
  expect(backupPassphrase({}, project)).toBe("two wörds");
  vi.stubEnv("PULUMI_CONFIG_PASSPHRASE", "first");
  expect(backupPassphrase({}, project)).toBe("first");
});

test("an empty file is no passphrase, and a missing one is named", () => {
  writeFileSync(join(project, "secret"), "\n");
  expect(() => backupPassphrase({}, project)).toThrow("backups need a passphrase");
  vi.stubEnv("PULUMI_CONFIG_PASSPHRASE_FILE", join(project, "absent"));
  expect(() => backupPassphrase({}, project)).toThrow(/PULUMI_CONFIG_PASSPHRASE_FILE cannot be read: .*absent/);
});
