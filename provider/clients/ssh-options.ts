import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { localPath } from "../spec/parse.ts";
import type { Login, Passwords } from "../spec/spec.ts";
import { quote } from "./shell.ts";

export interface Target {
  readonly login: Login & { readonly host: string };
  readonly passwords: Passwords;
  /** The folder that relative key paths start from. */
  readonly project: string;
}

const PINNED = "kubemend-pinned";

function options(settings: Record<string, string | number | undefined>): string[] {
  return Object.entries(settings).flatMap(([name, value]) => (value === undefined ? [] : ["-o", `${name}=${value}`]));
}

function loginOptions(login: Login, password: string | undefined, project: string, knownHosts: string): string[] {
  if (login.hostKey) writeFileSync(knownHosts, `${PINNED} ${login.hostKey}\n`);
  const pinning = {
    HostKeyAlias: PINNED,
    UserKnownHostsFile: `"${knownHosts}"`,
    GlobalKnownHostsFile: "/dev/null",
    CheckHostIP: "no",
    VerifyHostKeyDNS: "no",
  };
  return [
    ...(login.privateKeyPath ? ["-i", localPath(project, login.privateKeyPath)] : []),
    ...(login.user ? ["-l", login.user] : []),
    ...options({
      Port: login.port,
      StrictHostKeyChecking: "yes",
      UpdateHostKeys: "no",
      // A prompt on the terminal would hang Pulumi.
      BatchMode: password ? "no" : "yes",
      NumberOfPasswordPrompts: 1,
      ConnectTimeout: 8,
      ServerAliveInterval: 5,
      ServerAliveCountMax: 4,
      ForwardAgent: "no",
      ForwardX11: "no",
      RequestTTY: "no",
      ControlPersist: "no",
      ...(login.hostKey ? pinning : {}),
    }),
  ];
}

/** Arguments and environment for `ssh`, with its private files in `folder`. Passwords travel in the environment only. */
export function sshInvocation(target: Target, folder: string): { args: string[]; env: NodeJS.ProcessEnv } {
  const { login, passwords, project } = target;
  const args = loginOptions(login, passwords.password, project, join(folder, "known_hosts"));
  if (login.jump) {
    const jump = loginOptions(login.jump, passwords.jumpPassword, project, join(folder, "jump_known_hosts"));
    const words = [...jump, "-S", "none"].map((word) => quote(word).replaceAll("%", "%%")).join(" ");
    const command = `env KUBEMEND_ASK=KUBEMEND_JUMP_PASSWORD ssh ${words} -W '[%h]:%p' -- ${quote(login.jump.host ?? "")}`;
    args.push(...options({ ProxyCommand: command }));
  }
  if (!passwords.password && !passwords.jumpPassword) return { args, env: process.env };
  const askpass = join(folder, "askpass");
  writeFileSync(askpass, '#!/bin/sh\nexec printenv "$KUBEMEND_ASK"\n', { mode: 0o700 });
  return {
    args,
    env: {
      ...process.env,
      SSH_ASKPASS: askpass,
      SSH_ASKPASS_REQUIRE: "force",
      KUBEMEND_ASK: "KUBEMEND_PASSWORD",
      KUBEMEND_PASSWORD: passwords.password,
      KUBEMEND_JUMP_PASSWORD: passwords.jumpPassword,
    },
  };
}
