import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../lab/host.ts";
import { run } from "../lab/process.ts";
import type { Operator } from "./operator.ts";

/** Puts the operator 600 ms of round trip away from every host during `action`. All that kubemend sends goes by SSH. */
export async function overSlowLink<T>(operator: Operator, action: () => Promise<T>) {
  const folder = join(operator.folder, "slow-link");
  const ssh = (await run(["sh", "-c", "command -v ssh"])).trim();
  const proxy = `${process.execPath} ${join(import.meta.dirname, "slow-wire.ts")} %h %p 600`;
  const wrapper = `#!/bin/sh\ncase " $* " in *" -M "*) exec '${ssh}' -o 'ProxyCommand=${proxy}' "$@";; esac\nexec '${ssh}' "$@"\n`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "ssh"), wrapper, { mode: 0o755 });
  const { PATH } = operator.env;
  operator.env.PATH = `${folder}:${PATH}`;
  return action().finally(() => (operator.env.PATH = PATH));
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
