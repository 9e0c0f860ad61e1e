import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { spawnSsh } from "./process.ts";
import { complaintOf, dial, LOGIN_SECONDS, LoginError } from "./ssh-dialling.ts";
import { removeFolder, socketFolder, sshInvocation, type Target } from "./ssh-options.ts";

async function scan(target: Target, patient: boolean): Promise<string> {
  const folder = socketFolder();
  try {
    const seen = join(folder, "seen");
    await writeFile(seen, "");
    const login = { ...target.login, hostKey: undefined };
    const passwords = { ...target.passwords, privateKey: undefined };
    const { args, env } = sshInvocation({ ...target, login, passwords }, folder, { patient });
    const scanning = [
      "StrictHostKeyChecking=accept-new",
      `UserKnownHostsFile=${seen}`,
      "GlobalKnownHostsFile=/dev/null",
      "NoHostAuthenticationForLocalhost=no",
      "PreferredAuthentications=none",
      "ControlPath=none",
      "IgnoreUnknown=*",
      "KnownHostsCommand=none",
    ].flatMap((option) => ["-o", option]);
    const all = [...scanning, ...args, "--", target.login.host, "true"];
    const ssh = spawnSsh("ssh", all, { env, timeout: LOGIN_SECONDS * 1000 });
    ssh.stdout.resume();
    const complaint = await complaintOf(ssh);
    const key = /^\S+ (\S+ \S+)/.exec(await readFile(seen, "utf8"))?.[1];
    if (!key) throw new LoginError(complaint || `it did not finish within ${LOGIN_SECONDS} s`);
    return key;
  } finally {
    removeFolder(folder);
  }
}

/** The key that a host presents, read without logging in. Unlike ssh-keyscan, this works through a jump host. */
export function presentedKey(target: Target): Promise<string | LoginError> {
  return dial(target.login, (patient) => scan(target, patient)).catch((error: unknown) => {
    if (error instanceof LoginError) return error;
    throw error;
  });
}

export function hostKeyFingerprint(key: string): string {
  const digest = createHash("sha256").update(key.split(" ")[1] ?? "", "base64");
  return `SHA256:${digest.digest("base64").replace(/=+$/, "")}`;
}
