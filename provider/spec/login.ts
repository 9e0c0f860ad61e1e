import type { Problem } from "../problem.ts";
import { type Fields, type Place, readFields } from "./read-fields.ts";
import { sshFields } from "./schema.ts";
import type { Login, Passwords } from "./spec.ts";

export type SshSettings = Omit<Fields<typeof sshFields>, "proxy">;

/** `proxy` is what @pulumi/command calls a jump host. */
export function readSsh(input: unknown, place: Place, problems: Problem[]): SshSettings {
  const { proxy, ...settings } = readFields(sshFields, input, place, problems);
  if (proxy && settings.jump) {
    const found = `${place.prefix}jump and ${place.prefix}proxy are two names for one setting.`;
    problems.push({ node: place.node, found, remedy: "Keep one." });
  }
  return proxy ? { jump: proxy, ...settings } : settings;
}

export function splitSecrets(settings: SshSettings): { login: Login; passwords: Passwords } {
  const { password, sudoPassword, privateKey, privateKeyPassword, jump, ...login } = settings;
  const { password: jumpPassword, privateKey: jumpKey, privateKeyPassword: jumpKeyPassword, ...jumpLogin } = jump ?? {};
  return {
    login: { ...login, jump: jump && jumpLogin },
    passwords: { password, sudoPassword, privateKey, privateKeyPassword, jumpPassword, jumpKey, jumpKeyPassword },
  };
}
