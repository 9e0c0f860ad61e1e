import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll } from "vitest";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { stampOf } from "../../../provider/formats/journal.ts";
import { PARKED_FOLDER, PROGRESS_FILE, RUNS_FOLDER } from "../../../provider/formats/ledger.ts";
import { sh } from "../../../provider/formats/shell.ts";
import { filesScript, prelude, readProbe } from "../../../provider/observe/probe.ts";

const FREE = sh`echo "free $(df -Pk /var/lib | sed -n 2p)"`;
const STARTED = Date.UTC(2026, 0, 1);

/**
 * A stand-in for a host: a mount namespace in which /mnt and /var/lib are small file systems in memory.
 * The product's own scripts run in it, without SSH. Programs in /mnt/.bin come first.
 */
export async function sandboxHost(name = "w1") {
  const holder = spawn("unshare", ["-rm", "sh", "-c", "echo ready; exec cat"]);
  afterAll(() => void holder.stdin.end());
  await once(holder.stdout, "data");
  const enter = ["-t", String(holder.pid), "--user", "--mount", "--preserve-credentials", "sh", "-e"];
  const execute = (source, path = "") =>
    new Promise<string>((resolve, reject) => {
      const env = { LC_ALL: "C", PATH: `${path}/usr/sbin:/usr/bin:/sbin:/bin` };
      const child = execFile("nsenter", enter, { env }, (error, stdout, stderr) =>
        error ? reject(new Error(stderr)) : resolve(stdout),
      );
      child.stdin.on("error", () => undefined).end(`{ ${source}\n} </dev/null`);
    });
  const connection = { run: ({ source }) => execute(source, "/mnt/.bin:") };
  let runs = 0;
  const pool = {
    hosts: {},
    distros: DISTROS,
    spec: { nodes: [{ name, roles: ["control-plane"] }] },
    connection: () => connection,
    host: () => pool.hosts[name],
    async read(_?, { files = [] } = {}) {
      const folders = ["/mnt/etc", PARKED_FOLDER];
      const script = sh`${[prelude(DISTROS), FREE, filesScript({ files: [PROGRESS_FILE, ...files], folders, dataDir: "/none" })]}`;
      return (pool.hosts[name] = interpretHost(
        name,
        readProbe(await execute(script.source), 0, { dataDir: "/none" }),
        DISTROS,
      ));
    },
  };
  return {
    pool,
    shell: execute,
    /** Empties the host, and runs a script in /mnt/etc. */
    async reset(setUp = "") {
      runs = 0;
      await execute(`
        [ ! -e /mnt/.bin ] || umount -l /mnt /var/lib
        mount -t tmpfs -o size=1m none /mnt; mount -t tmpfs -o size=1m none /var/lib
        mkdir /mnt/.bin /mnt/etc; cd /mnt/etc
        ${setUp}`);
    },
    /** A new run, which is under way with one move. */
    async begin(map = {}) {
      await pool.read();
      const id = `${stampOf(STARTED + 60_000 * runs++)}-ab12`;
      const ledger = { moves: [{ id: STARTED / 1000 + 1, map, waiting: [name] }] };
      const said = [];
      return {
        id,
        folder: `${RUNS_FOLDER}/${id}`,
        pool,
        ledger,
        stoppedAt: new Map(),
        said,
        warnings: [],
        say: (text) => said.push(text),
      };
    },
    /** Every name under /mnt/etc, with its kind, mode, number of names, link and content. */
    state: () =>
      execute(
        `cd /mnt/etc; find . ! -type d -printf '%p %y %m %n %l\\n' | sort; find . -type f -exec sha256sum {} + | sort`,
      ),
  };
}
