import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { outcomeOf, spawnSsh } from "./process.ts";
import { sshInvocation, type Target } from "./ssh-options.ts";

/** The key that a host presents, read without logging in. Unlike ssh-keyscan, this works through a jump host. */
export async function scanHostKey(target: Target): Promise<string | undefined> {
  const folder = await mkdtemp(join(tmpdir(), "kubemend-"));
  try {
    const seen = join(folder, "seen");
    const login = { ...target.login, hostKey: undefined };
    const passwords = { ...target.passwords, privateKey: undefined };
    const { args, env } = sshInvocation({ ...target, login, passwords }, folder);
    const scanning = [
      "StrictHostKeyChecking=accept-new",
      `UserKnownHostsFile="${seen}"`,
      "GlobalKnownHostsFile=/dev/null",
      "PreferredAuthentications=none",
      "ControlPath=none",
    ].flatMap((option) => ["-o", option]);
    await outcomeOf(spawnSsh("ssh", [...scanning, ...args, "--", target.login.host, "true"], { env, timeout: 30_000 }));
    return /^\S+ (\S+ \S+)/.exec(await readFile(seen, "utf8").catch(() => ""))?.[1];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function hostKeyFingerprint(key: string): string {
  const digest = createHash("sha256").update(key.split(" ")[1] ?? "", "base64");
  return `SHA256:${digest.digest("base64").replace(/=+$/, "")}`;
}
