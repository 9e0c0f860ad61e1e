import { scanHostKey } from "../clients/host-key.ts";
import { lastLines } from "../clients/process.ts";
import type { Target } from "../clients/ssh-options.ts";
import type { NodeSpec } from "../spec/spec.ts";
import type { NoAccess } from "./facts.ts";

const SILENCE =
  /timed out|No route to host|Connection refused|is unreachable|Connection (reset|closed)|Could not resolve/i;

async function explainHostKey(target: Target, nodes: readonly NodeSpec[]): Promise<{ found: string; remedy: string }> {
  const { host, hostKey } = target.login;
  const presented = await scanHostKey(target);
  if (!presented) {
    return { found: "the jump host's key is unknown or has changed.", remedy: "Set ssh.jump.hostKey to its key." };
  }
  const owner = nodes.find((node) => node.login.hostKey === presented && presented !== hostKey);
  if (owner) {
    return {
      found: `the machine at ${host} has the host key of ${owner.name}.`,
      remedy: `If they swapped addresses, declare ${host} for ${owner.name}.`,
    };
  }
  return {
    found: hostKey
      ? `the host key at ${host} has changed.`
      : `it has no hostKey, and known_hosts does not vouch for the one at ${host}.`,
    remedy: `If you are sure that this is the machine (reinstalled, say), set hostKey: ${presented}`,
  };
}

/** Turns what ssh or sudo said into what the operator can do about it. */
export async function explainLogin(
  name: string,
  complaint: string,
  target: Target,
  nodes: readonly NodeSpec[],
): Promise<NoAccess> {
  const { host, user = "your user" } = target.login;
  const said = lastLines(complaint, 1).replace(/\.$/, "");
  const refused = (found: string, remedy: string): NoAccess => ({
    silent: false,
    problem: { node: name, found, remedy },
  });
  if (/Host key verification failed/.test(complaint)) {
    return { silent: false, problem: { node: name, ...(await explainHostKey(target, nodes)) } };
  }
  if (/must have a tty/.test(complaint)) {
    return refused("sudo wants a terminal.", `Add \`Defaults:${user} !requiretty\` to sudoers on ${host}.`);
  }
  if (/sudo/.test(complaint)) {
    return refused(
      `sudo failed for ${user} (${said}).`,
      "Set ssh.sudoPassword as a secret, allow sudo, or log in as root.",
    );
  }
  if (/Permission denied|Too many authentication failures/.test(complaint) || !SILENCE.test(complaint)) {
    const key = /Identity file .* not accessible|Load key .*/.exec(complaint)?.[0];
    return refused(
      `the login as ${user} at ${host} failed (${key ?? said}).`,
      "Check ssh.user, and ssh.privateKeyPath or ssh.password.",
    );
  }
  const found = `it does not answer at ${host} (${said.replace(/.*: /, "")}).`;
  const remedy =
    "Power it on or correct its address. If it has yet to move there, give its previousAddress and hostKey; " +
    "if it is gone for good, set `state: absent`.";
  return { silent: true, problem: { node: name, found, remedy } };
}
