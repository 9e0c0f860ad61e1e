import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { run } from "../lab/process.ts";
import type { Operator } from "./operator.ts";

/**
 * Puts the operator a round trip away from every host during `action`. All that kubemend sends goes by SSH.
 * The delay is a proxy's, through which a host that is `off` would not look so. Those are dialled directly.
 */
export async function overSlowLink<T>(
  operator: Operator,
  action: () => Promise<T>,
  milliseconds = 600,
  off: Host[] = [],
) {
  const folder = join(operator.folder, "slow-link");
  const ssh = (await run(["sh", "-c", "command -v ssh"])).trim();
  const proxy = `${process.execPath} ${join(import.meta.dirname, "slow-wire.ts")} %h %p ${milliseconds}`;
  const direct = off.map(({ address }) => `*" ${address} "*) ;; `).join("");
  const wrapper = `#!/bin/sh\ncase " $* " in ${direct}*" -M "*) exec '${ssh}' -o 'ProxyCommand=${proxy}' "$@";; esac\nexec '${ssh}' "$@"\n`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "ssh"), wrapper, { mode: 0o755 });
  const { PATH } = operator.env;
  operator.env.PATH = `${folder}:${PATH}`;
  return action().finally(() => (operator.env.PATH = PATH));
}

/** Drops one in twenty packets between the operator and the hosts' sshd, in each direction, during `action`. */
export async function overDroppingLink<T>(lab: Lab, action: () => Promise<T>) {
  const chain = (hook: string, port: string) =>
    `chain ${hook} { type filter hook ${hook} priority 0; tcp ${port} 22 numgen random mod 20 0 drop; }`;
  const input = `table inet dropping {\n${chain("input", "sport")}\n${chain("output", "dport")}\n}\n`;
  await run(lab.command(["nft", "-f", "-"]), { input });
  return action().finally(() => run(lab.command(["nft", "delete", "table", "inet", "dropping"])));
}

/** Leaves each host a third of a processor during `action`, in bursts, with a busy program competing for it. */
export async function whileStarved<T>(hosts: Host[], action: () => Promise<T>) {
  await Promise.all(hosts.map((host) => host.run("systemd-run -q --unit=busy sh -c 'while :; do :; done'")));
  await Promise.all(hosts.map((host) => host.limitProcessor({ milliseconds: 100, every: 300 })));
  try {
    return await action();
  } finally {
    await Promise.all(hosts.map((host) => host.limitProcessor()));
    await Promise.all(hosts.map((host) => host.run("systemctl stop busy")));
  }
}
