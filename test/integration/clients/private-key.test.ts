import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sshInvocation } from "../../../provider/clients/ssh-options.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";

const project = scratchFolder();
const PASSPHRASE = `it's "$secret"`;
execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-a", "1", "-C", "", "-N", PASSPHRASE, "-f", join(project, "key")]);
const [privateKey, publicKey] = ["key", "key.pub"].map((name) => readFileSync(join(project, name), "utf8").trim());

/** A stand-in for ssh lists the keys of the agent that it is told to use. */
function logIn(passwords) {
  const folder = mkdtempSync(join(project, "login-"));
  const standIn = `#!/bin/sh\neval "SSH_AUTH_SOCK=\${4#IdentityAgent=}" ssh-add -L\n`;
  writeFileSync(join(folder, "ssh"), standIn, { mode: 0o700 });
  const { program, args, env } = sshInvocation({ login: { host: "node" }, passwords, project }, folder);
  const result = spawnSync(program, args, { env: { ...env, PATH: `${folder}:${env.PATH}` }, encoding: "utf8" });
  return { ...result, args };
}

test("a key that is given as text reaches ssh through an agent, and no command line", () => {
  const { stdout, args } = logIn({ privateKey: privateKey.replaceAll("\n", "\r\n"), privateKeyPassword: PASSPHRASE });
  expect(stdout).toContain(publicKey);
  expect(args.join(" ")).not.toMatch(/PRIVATE KEY|\$secret/);
});

test.each([undefined, "wrong"])("the passphrase %s ends the login", (privateKeyPassword) => {
  const { status, stderr } = logIn({ privateKey, privateKeyPassword });
  expect(status).toBe(255);
  expect(stderr).toContain("privateKeyPassword is wrong");
});
