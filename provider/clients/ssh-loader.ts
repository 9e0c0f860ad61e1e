import { quote, type Script } from "../formats/shell.ts";
import type { Passwords } from "../spec/spec.ts";

const READY = "kubemend-ready";

// The script arrives as one line on standard input, so nothing in it shows in a process list. The loop skips
// the sudo password where sudo did not ask for it, and the rest of the input is left to the script.
// Under sshd, a bash that is not nested in another shell reads ~/.bashrc, and with it whatever that prints.
const LOADER = [
  "while read -r line; do case $line in script:*)",
  `unset BASH_ENV; export SHLVL=9 LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin"; echo ${READY};`,
  'eval "$(printf %s "${line#script:}" | base64 -d)"; exit;; esac; done; exit 1',
].join(" ");

export function sudoPasswordIn({ password, sudoPassword = password }: Passwords): string | undefined {
  return sudoPassword;
}

/** The remote command that runs a script as root. */
export function loaderOf(passwords: Passwords): string {
  const sudo = sudoPasswordIn(passwords) ? "sudo -S -k -p ''" : "sudo -n";
  const asRoot = `if [ "$(id -u)" = 0 ]; then exec sh -c "$0"; else exec ${sudo} sh -c "$0"; fi`;
  return `sh -c ${quote(asRoot)} ${quote(LOADER)}`;
}

/** What that has to be sent first. */
export function inputOf(script: Script, passwords: Passwords): string {
  const password = sudoPasswordIn(passwords);
  return `${password ? `${password}\n` : ""}script:${Buffer.from(`set -e\n${script.source}`).toString("base64")}\n`;
}

/** Where the script's own output starts, behind what the login shell printed. Undefined if it never ran. */
export function startOfOutput(printed: string | Buffer): number | undefined {
  const at = printed.indexOf(`${READY}\n`);
  return at < 0 ? undefined : at + READY.length + 1;
}

/** The script's own output. What came before it, the mark included, is collected in `preamble`. */
export async function* afterReady(output: AsyncIterable<Buffer>, preamble: Buffer[] = []): AsyncGenerator<Buffer> {
  let start: number | undefined;
  for await (const chunk of output) {
    if (start !== undefined) {
      yield chunk;
      continue;
    }
    preamble.push(chunk);
    const printed = Buffer.concat(preamble);
    start = startOfOutput(printed);
    if (start !== undefined) yield printed.subarray(start);
  }
}
