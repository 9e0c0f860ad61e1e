import { describePeriod, shipFileOf, timerFiles } from "../../analyze/backups/timer.ts";
import { BACKUP_TIMER, BACKUPS_FOLDER, TIMER_FILES } from "../../formats/backup-places.ts";
import { STATE_FOLDER } from "../../formats/ledger.ts";
import { sh } from "../../formats/shell.ts";
import { oneLine } from "../../formats/text.ts";
import { reachable } from "../../model/cluster-state.ts";
import type { BackupSchedule } from "../../spec/spec.ts";
import { changeHost } from "../files/write.ts";
import { never, none, onNode, type Operation } from "../operation.ts";
import { toChangeOn, toRemove } from "../permission.ts";
import { warn } from "../run.ts";
import { ensure } from "../support/wait.ts";

export interface ScheduleBackups {
  readonly node: string;
  readonly schedule: BackupSchedule;
}

const PATHS = Object.values(TIMER_FILES);

export const scheduleBackups: Operation<ScheduleBackups> = {
  name: "schedule-backups",
  describe({ node, schedule: { minutes, keep, ships } }, cluster) {
    const text = `back up etcd now and every ${describePeriod(minutes)}, keep ${keep}${ships ? ", and ship each" : ""}`;
    return onNode(cluster, node, "etcd", text, [`${BACKUP_TIMER} saves them in ${BACKUPS_FOLDER}`]);
  },
  permissions: ({ node, schedule }) => [toChangeOn(node, "schedule backups", { schedule })],
  needsBackup: never,
  downtime: none,
  files({ node, schedule }, preview, cluster) {
    const target = reachable(cluster).find((one) => one.node.name === node);
    for (const [path, content] of Object.entries((target && timerFiles(target, schedule)) ?? {}))
      preview.rewrite(node, path, () => content);
  },
  async run(run, { node: name, schedule }) {
    const { pool, spec } = run;
    // The host may have joined or moved in this run.
    const [node, host] = [spec.nodes.find((one) => one.name === name), await pool.read(name)];
    const files = node && timerFiles({ node, host }, schedule);
    ensure(files, `${name} has no etcd.`);
    const { shipCommand } = pool.credentials;
    const wanted: Record<string, string | undefined> = {
      ...files,
      [TIMER_FILES.ship]: shipCommand && shipFileOf(shipCommand),
    };
    const writes = PATHS.filter((path) => wanted[path] !== host.files[path]?.content).map((path) => ({
      path,
      content: wanted[path],
      like: { mode: path.startsWith(STATE_FOLDER) ? "600" : "644", owner: "0:0" },
    }));
    const also = sh`systemctl enable -q ${BACKUP_TIMER}; systemctl restart ${BACKUP_TIMER}`;
    await changeHost(run, name, { writes, restart: [], also });
    // What the owner's command prints may hold a secret. Why a backup has failed is read with the host.
    await pool
      .connection(name)
      .run(sh`sh ${TIMER_FILES.script} now >/dev/null 2>&1 </dev/null || true`, { slow: true });
    const { error } = (await pool.read(name)).backupTimer ?? {};
    if (error) warn(run, `${name}: its first backup has failed: ${oneLine(error)}`);
  },
};

export const unscheduleBackups: Operation<{ readonly node: string }> = {
  name: "unschedule-backups",
  describe: ({ node }, cluster) =>
    onNode(cluster, node, "etcd", `remove ${BACKUP_TIMER}; the backups in ${BACKUPS_FOLDER} stay`),
  permissions: ({ node }) => [toRemove(`remove ${BACKUP_TIMER} on ${node}`, { node, remove: BACKUP_TIMER })],
  needsBackup: never,
  downtime: none,
  files({ node }, preview, { observed }) {
    for (const path of PATHS.filter((one) => observed.hosts[node]?.files[one]))
      preview.open(node, path).after = undefined;
  },
  async run(run, { node }) {
    const { files } = await run.pool.read(node);
    if (TIMER_FILES.timer in files)
      await run.pool.connection(node).run(sh`systemctl stop ${BACKUP_TIMER}; systemctl disable -q ${BACKUP_TIMER}`);
    await changeHost(run, node, {
      writes: PATHS.filter((path) => path in files).map((path) => ({ path })),
      restart: [],
    });
  },
};
