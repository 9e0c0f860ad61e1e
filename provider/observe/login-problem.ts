import { presentedKey } from "../clients/host-key.ts";
import { lastLines } from "../clients/process.ts";
import { silenceIn } from "../clients/ssh-dialling.ts";
import { NO_SHELL } from "../clients/ssh-master.ts";
import type { Target } from "../clients/ssh-options.ts";
import type { NoAccess } from "../model/observed.ts";
import type { Problem } from "../problem.ts";
import type { NodeSpec } from "../spec/spec.ts";

const WRONG_KEY = /Host key verification failed/;
const DENIED = /Permission denied \(|Permission denied, |Too many authentication failures|^Load key /m;

/** The line with the cause. After a jump host's, ssh adds that its proxy has closed the connection. */
function causeIn(complaint: string): string {
  const own = complaint.replace(/^(\w+_exchange_identification: .*|Connection \w+ \w+ UNKNOWN port .*)$/gm, "");
  const direct = /^Connection (closed|reset) by (?!UNKNOWN).*/m.exec(complaint)?.[0];
  return (direct ?? lastLines(own.trim() || complaint, 1)).replace(/\.$/, "");
}

async function explainHostKey(target: Target, nodes: readonly NodeSpec[]): Promise<Problem> {
  const { host, hostKey } = target.login;
  const presented = await presentedKey(target);
  if (typeof presented !== "string") {
    return WRONG_KEY.test(presented.message)
      ? { found: "the jump host's key is unknown or has changed.", remedy: "Set ssh.jump.hostKey to its key." }
      : { found: `the host key at ${host} was not accepted, and reading it failed (${causeIn(presented.message)}).` };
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

function explainRefusal(complaint: string, { login }: Target): Problem {
  const { host, user = "your user" } = login;
  const said = causeIn(complaint);
  if (complaint.startsWith(NO_SHELL)) {
    return {
      found: `the login as ${user} at ${host} is accepted, but ${said}.`,
      remedy: "Set ssh.user to a user who has a shell and sudo.",
    };
  }
  if (/^sudo: .*must have a tty/m.test(complaint)) {
    return { found: "sudo wants a terminal.", remedy: `Add \`Defaults:${user} !requiretty\` to sudoers on ${host}.` };
  }
  if (DENIED.test(complaint)) {
    const key = /no such identity: .*|Load key .*/.exec(complaint)?.[0];
    return {
      found: `the login as ${user} at ${host} failed (${key ?? said}).`,
      remedy: "Check ssh.user, and ssh.privateKeyPath or ssh.password.",
    };
  }
  // Only the end counts, since a host's banner may speak of anything.
  if (/sudo/.test(lastLines(complaint, 2))) {
    return {
      found: `sudo failed for ${user} (${said}).`,
      remedy: "Set ssh.sudoPassword as a secret, allow sudo, or log in as root.",
    };
  }
  if (/timed out during banner exchange/.test(complaint)) {
    return {
      found: `the connection for the login at ${host} is accepted, but no sshd greets in time.`,
      remedy: "If it is only slow, raise ssh.perDialTimeout; if it hangs, restart it or power it off.",
    };
  }
  return {
    found: `the login at ${host} failed (${said}).`,
    remedy: "Check its ssh settings, and whether ssh gets there from this machine.",
  };
}

function explainSilence(cause: string, { login }: Target): Problem {
  // A refusal comes from a machine that is on, or from a firewall or NAT in front of one that is not.
  const wake = cause === "Connection refused" ? "Start its sshd, power it on," : "Power it on";
  return {
    found: `it does not answer at ${login.host} (${cause}).`,
    remedy:
      `${wake} or correct its address. If it has yet to move there, give its previousAddress and hostKey; ` +
      "if it is gone for good, set `state: absent`.",
  };
}

/** Turns what ssh or sudo said into what the operator can do about it. */
export async function explainLogin(
  name: string,
  complaint: string,
  target: Target,
  nodes: readonly NodeSpec[],
): Promise<NoAccess> {
  const silence = silenceIn(complaint);
  if (silence) return { silent: true, problem: { node: name, ...explainSilence(silence, target) } };
  const problem = WRONG_KEY.test(complaint) ? await explainHostKey(target, nodes) : explainRefusal(complaint, target);
  return { silent: false, problem: { node: name, ...problem } };
}
