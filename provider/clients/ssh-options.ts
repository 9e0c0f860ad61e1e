import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { localPath } from "../spec/parse.ts";
import type { Login, Passwords } from "../spec/spec.ts";
import { quote, sh } from "./shell.ts";

export interface Target {
  readonly login: Login & { readonly host: string };
  readonly passwords: Passwords;
  /** The folder that relative key paths start from. */
  readonly project: string;
}

const PINNED = "kubemend-pinned";
// The deadline of the whole login comes first.
const ENDLESS = 1000;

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
      ConnectTimeout: login.perDialTimeout ?? 8,
      ConnectionAttempts: login.dialErrorLimit === -1 ? ENDLESS : login.dialErrorLimit || undefined,
      IdentityAgent: login.agentSocketPath && `"${localPath(project, login.agentSocketPath)}"`,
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

/** Starts `ssh` with the key in an environment variable. That goes into an agent that ends with it, and never to disk. */
function withKey(variable: string, socket: string): [string, ...string[]] {
  const load = sh`printenv ${variable} | tr -d '\r' | KUBEMEND_ASK=${`${variable}_PASSWORD`} ssh-add -q -`;
  const refuse = sh`{ echo "Load key privateKey: it is damaged, or privateKeyPassword is wrong" >&2; exit 255; }`;
  const ssh = sh`ssh ${options({ IdentitiesOnly: "no", IdentityAgent: `"${socket}"` })} "$@"`;
  // A jump host that has no key of its own still needs the user's agent.
  const script = sh`${load} || ${refuse}; SSH_AUTH_SOCK=${process.env.SSH_AUTH_SOCK ?? ""} exec ${ssh}`;
  return ["ssh-agent", "-a", socket, "sh", "-c", script.source, "ssh"];
}

/** How to start `ssh`, with its private files in `folder`. Passwords and keys travel in the environment only. */
export function sshInvocation(
  target: Target,
  folder: string,
): { program: string; args: string[]; env: NodeJS.ProcessEnv } {
  const { login, passwords, project } = target;
  const [program, ...launch] = passwords.privateKey ? withKey("KUBEMEND_KEY", join(folder, "agent")) : ["ssh"];
  const args = [...launch, ...loginOptions(login, passwords.password, project, join(folder, "known_hosts"))];
  if (login.jump) {
    const ssh = passwords.jumpKey ? withKey("KUBEMEND_JUMP_KEY", join(folder, "jump_agent")) : ["ssh"];
    const jump = loginOptions(login.jump, passwords.jumpPassword, project, join(folder, "jump_known_hosts"));
    const words = [...ssh, ...jump, "-S", "none"].map((word) => quote(word).replaceAll("%", "%%")).join(" ");
    const command = `env KUBEMEND_ASK=KUBEMEND_JUMP_PASSWORD ${words} -W '[%h]:%p' -- ${quote(login.jump.host ?? "")}`;
    args.push(...options({ ProxyCommand: command }));
  }
  const secrets = {
    KUBEMEND_PASSWORD: passwords.password,
    KUBEMEND_KEY: passwords.privateKey,
    KUBEMEND_KEY_PASSWORD: passwords.privateKeyPassword,
    KUBEMEND_JUMP_PASSWORD: passwords.jumpPassword,
    KUBEMEND_JUMP_KEY: passwords.jumpKey,
    KUBEMEND_JUMP_KEY_PASSWORD: passwords.jumpKeyPassword,
  };
  if (!Object.values(secrets).some(Boolean)) return { program, args, env: process.env };
  const askpass = join(folder, "askpass");
  // ssh-add would ask for ever after a wrong passphrase.
  writeFileSync(askpass, '#!/bin/sh\ncase $1 in "Bad passphrase"*) exit 1;; esac\nexec printenv "$KUBEMEND_ASK"\n', {
    mode: 0o700,
  });
  const asking = { SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: "force", KUBEMEND_ASK: "KUBEMEND_PASSWORD" };
  return { program, args, env: { ...process.env, ...asking, ...secrets } };
}
