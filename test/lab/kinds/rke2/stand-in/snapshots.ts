import { execFile } from "node:child_process";
import { globSync, mkdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { config, nodeName } from "./config.ts";
import { LOCAL } from "./etcd.ts";
import { persist, PROGRAMS, SERVER, TLS, unixTime } from "./host.ts";

const FOLDER = `${SERVER}/db/snapshots`;

/** Of cron's forms it knows only `@every` with minutes, and takes no snapshots under any other. */
export async function followSchedule() {
  const [, minutes] = /^@every (\d+)m$/.exec(config["etcd-snapshot-schedule-cron"] ?? "") ?? [];
  const tls = [`--cacert=${TLS}/etcd/server-ca.crt`, `--cert=${TLS}/etcd/client.crt`, `--key=${TLS}/etcd/client.key`];
  while (minutes) {
    await sleep(Number(minutes) * 60_000);
    mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    const save = [
      ...tls,
      `--endpoints=${LOCAL}`,
      "snapshot",
      "save",
      `${FOLDER}/etcd-snapshot-${nodeName}-${unixTime()}`,
    ];
    await persist("Failed to take a snapshot", () => promisify(execFile)(`${PROGRAMS}/etcdctl`, save));
    const retention = Number(config["etcd-snapshot-retention"] ?? 5);
    for (const old of globSync(`${FOLDER}/etcd-snapshot-*`).sort().slice(0, -retention)) rmSync(old);
  }
}
