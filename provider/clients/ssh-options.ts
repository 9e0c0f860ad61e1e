import { accessSync, constants, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { quote, sh } from "../formats/shell.ts";
import { messageOf, RepairError } from "../problem.ts";
import { localPath } from "../spec/parse.ts";
import type { Login, Passwords } from "../spec/spec.ts";

export interface Target {
  readonly login: Login & { readonly host: string };
  readonly passwords: Passwords;
  /** The folder that relative key paths start from. */
  readonly project: string;
}

export interface Invocation {
  readonly program: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

interface Manner {
  /** Something was slow to answer, so wait longer. */
  readonly patient?: boolean;
  /** A login that is still open has started the agents in this folder. */
  readonly keysLoaded?: boolean;
}

const PINNED = "kubemend-pinned";
const ASKPASS = join(import.meta.dirname, "../../scripts/askpass");
const DIAL_SECONDS = 8;

/** What a user's ssh config may not change: it says how to reach a host, and these say what happens there. */
const OVERRIDES = {
  // Older clients lack some of these. A list would replace the user's own, which their config may depend on.
  IgnoreUnknown: "*",
  StrictHostKeyChecking: "yes",
  UpdateHostKeys: "no",
  NumberOfPasswordPrompts: 1,
  ConnectionAttempts: 1,
  // A stalled link has 45 s to recover: as long as possible, but less than a host keeps our lock in silence.
  ServerAliveInterval: 5,
  ServerAliveCountMax: 8,
  // Lower levels hide why a login or a channel failed, and higher ones bury it.
  LogLevel: "INFO",
  LogVerbose: "none",
  AddKeysToAgent: "no",
  ChannelTimeout: "none",
  ClearAllForwardings: "yes",
  ControlMaster: "no",
  ControlPersist: "no",
  ForkAfterAuthentication: "no",
  ForwardAgent: "no",
  ForwardX11: "no",
  PermitLocalCommand: "no",
  RemoteCommand: "none",
  RequestTTY: "no",
  SessionType: "default",
  StdinNull: "no",
};

const folders = new Set<string>();
process.on("exit", () => folders.forEach(removeFolder));

/** A private folder for sockets. Their paths hold about 100 bytes, and ssh gives `%`, `:` and others a meaning. */
export function socketFolder(): string {
  const folder = mkdtempSync(join(/^\/[\w./-]{0,55}$/.test(tmpdir()) ? tmpdir() : "/tmp", "kubemend-"));
  folders.add(folder);
  return folder;
}

export function removeFolder(folder: string): void {
  folders.delete(folder);
  rmSync(folder, { recursive: true, force: true });
}

function options(settings: Record<string, string | number | undefined>): string[] {
  return Object.entries(settings).flatMap(([name, value]) => (value === undefined ? [] : ["-o", `${name}=${value}`]));
}

function pathOption(project: string, path: string | undefined): string | undefined {
  return path && `"${localPath(project, path).replaceAll("%", "%%").replace(/["\\]/g, "\\$&")}"`;
}

function loginOptions(
  login: Login,
  password: string | undefined,
  project: string,
  knownHosts: string,
  { patience, keysLoaded }: { patience: number; keysLoaded?: boolean },
): string[] {
  if (login.hostKey && !keysLoaded) writeFileSync(knownHosts, `${PINNED} ${login.hostKey}\n`);
  const pinning = {
    HostKeyAlias: PINNED,
    UserKnownHostsFile: knownHosts,
    GlobalKnownHostsFile: "/dev/null",
    KnownHostsCommand: "none",
    NoHostAuthenticationForLocalhost: "no",
    CheckHostIP: "no",
    VerifyHostKeyDNS: "no",
  };
  return [
    ...(login.user ? ["-l", login.user] : []),
    ...options({
      ...OVERRIDES,
      Port: login.port,
      IdentityFile: pathOption(project, login.privateKeyPath),
      IdentityAgent: pathOption(project, login.agentSocketPath),
      // A prompt on the terminal would hang Pulumi.
      BatchMode: password ? "no" : "yes",
      ConnectTimeout: (login.perDialTimeout ?? DIAL_SECONDS) * patience,
      ...(login.hostKey ? pinning : {}),
    }),
  ];
}

/** Starts `ssh` with the key in an environment variable. That goes into an agent that ends with it, and never to disk. */
function withKey(variable: string, socket: string, loaded = false): [string, ...string[]] {
  const ssh: [string, ...string[]] = ["ssh", ...options({ IdentitiesOnly: "no", IdentityAgent: socket })];
  if (loaded) return ssh;
  const load = sh`printenv ${variable} | tr -d '\r' | KUBEMEND_ASK=${`${variable}_PASSWORD`} ssh-add -q -`;
  const refuse = sh`{ echo "Load key privateKey: it is damaged, or privateKeyPassword is wrong" >&2; exit 255; }`;
  // A jump host that has no key of its own still needs the user's agent.
  const script = sh`${load} || ${refuse}; SSH_AUTH_SOCK=${process.env.SSH_AUTH_SOCK ?? ""} exec ${ssh} "$@"`;
  return ["ssh-agent", "-a", socket, "sh", "-c", script.source, "ssh"];
}

function environmentWith(passwords: Passwords): NodeJS.ProcessEnv {
  const secrets = {
    KUBEMEND_PASSWORD: passwords.password,
    KUBEMEND_KEY: passwords.privateKey,
    KUBEMEND_KEY_PASSWORD: passwords.privateKeyPassword,
    KUBEMEND_JUMP_PASSWORD: passwords.jumpPassword,
    KUBEMEND_JUMP_KEY: passwords.jumpKey,
    KUBEMEND_JUMP_KEY_PASSWORD: passwords.jumpKeyPassword,
  };
  if (!Object.values(secrets).some(Boolean)) return process.env;
  try {
    accessSync(ASKPASS, constants.X_OK);
  } catch (error) {
    throw new RepairError(`kubemend's helper that gives ssh its passwords cannot be run (${messageOf(error)}).`);
  }
  const asking = { SSH_ASKPASS: ASKPASS, SSH_ASKPASS_REQUIRE: "force", KUBEMEND_ASK: "KUBEMEND_PASSWORD" };
  return { ...process.env, ...asking, ...secrets };
}

/** How to start `ssh`, with its private files in `folder`. Passwords and keys travel in the environment only. */
export function sshInvocation(target: Target, folder: string, { patient, keysLoaded }: Manner = {}): Invocation {
  const { login, passwords, project } = target;
  const [program, ...args] = passwords.privateKey
    ? withKey("KUBEMEND_KEY", join(folder, "agent"), keysLoaded)
    : ["ssh"];
  const own = { patience: patient ? 4 : 1, keysLoaded };
  args.push(...loginOptions(login, passwords.password, project, join(folder, "known_hosts"), own));
  if (login.jump) {
    const ssh = passwords.jumpKey ? withKey("KUBEMEND_JUMP_KEY", join(folder, "jump_agent"), keysLoaded) : ["ssh"];
    // The jump host's limit has to run out first, or its silence would be taken for the node's.
    const its = { patience: patient ? 2 : 1, keysLoaded };
    const jump = loginOptions(login.jump, passwords.jumpPassword, project, join(folder, "jump_known_hosts"), its);
    const words = [...ssh, ...jump, "-S", "none"].map((word) => quote(word).replaceAll("%", "%%")).join(" ");
    const command = `env KUBEMEND_ASK=KUBEMEND_JUMP_PASSWORD ${words} -W '[%h]:%p' -- ${quote(login.jump.host ?? "")}`;
    args.push(...options({ ProxyCommand: command }));
  }
  return { program, args, env: environmentWith(passwords) };
}
