// A cluster of one, made by RKE2's own reset from a snapshot or from a survivor's data.
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import type { Connection } from "../../clients/ssh.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { BYTES, fromUtf8 } from "../../formats/text.ts";
import { withClusterId } from "../../formats/wal.ts";
import { openSnapshot } from "../../observe/snapshot.ts";
import { awaitApi } from "../../operations/api/await-api.ts";
import { sendSnapshot } from "../../operations/etcd/back-up.ts";
import { copyData, moveDataIn, setDataAside } from "../../operations/etcd/data-folders.ts";
import { raiseRevision, revisionSeen } from "../../operations/etcd/raise-revision.ts";
import { commitLog } from "../../operations/etcd/survivor-database.ts";
import { printBytes } from "../../operations/files/write.ts";
import { always, none, onNode, type Operation } from "../../operations/operation.ts";
import { toRemove } from "../../operations/permission.ts";
import type { Run } from "../../operations/run.ts";
import { assertServing } from "../../operations/support/cluster.ts";
import { assertAsPlanned } from "../../operations/support/recheck.ts";
import { ensure } from "../../operations/support/wait.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { runningAs, startOf } from "./config.ts";
import { configure, describeSetup, previewSetup, type Setup } from "./configure.ts";
import { DB, ETCD, SCRATCH_MARK } from "./paths.ts";
import { assertRunning, start, START_SECONDS, STOP } from "./unit.ts";

const UNIT = "rke2-server";
// It lies beside the data so as to get the same security label.
const SCRATCH = `${DB}/kubemend-reset`;
const SCRATCH_ETCD = `${SCRATCH}/etcd`;
const SCRATCH_MEMBER = `${SCRATCH_ETCD}/member`;
const EMPTY_SCRATCH = sh`rm -rf ${SCRATCH}; mkdir -p ${SCRATCH_ETCD}; touch ${`${SCRATCH}/${SCRATCH_MARK}`}`;

function snapshotPath(run: Run): string {
  return `${run.folder}/work/snapshot.db`;
}

/**
 * Runs the reset as the unit would, with a scratch folder mounted over RKE2's `db`. So the real data stays as it is
 * until the new is whole, and may be on a disk of its own, which the restore would try to rename.
 */
function resetScratch(run: Run, node: string, flags: readonly string[]): Script {
  const { command, environment } = startOf(runningAs(run.pool.host(node), UNIT));
  const variables = Object.entries(environment).flatMap(([name, value]) =>
    /^\d/.test(name) ? [] : sh`export ${`${name}=${fromUtf8(value)}`}`,
  );
  const log = `${run.folder}/cluster-reset.log`;
  return sh`
    mkdir -p ${run.folder}
    (
      db=${DB}; mount --bind ${SCRATCH} "$db"; trap 'umount -l "$db"' EXIT
      (
        umask 022
        ${variables}
        exec timeout ${START_SECONDS} ${command} --cluster-reset ${flags}
      ) </dev/null >${log} 2>&1 8>&- || true
      ${STOP}
    )
    grep -q 'restart without --cluster-reset' ${log} || { tail -n 8 ${log} >&2; exit 1; }`;
}

/** The database alone trails the log, so a first reset applies all of that to a copy. */
async function saveSurvivorSnapshot(run: Run, node: string): Promise<void> {
  const connection = run.pool.connection(node);
  const seen = await revisionSeen(run);
  const copy = copyData({ dataDir: ETCD }, SCRATCH_ETCD);
  await connection.run(sh`${[CHANGE_LOCK, STOP, EMPTY_SCRATCH, copy]}`, { slow: true });
  await commitLog(connection, `${SCRATCH_MEMBER}/wal`);
  const script = sh`
    ${[CHANGE_LOCK, resetScratch(run, node, [])]}
    path=${snapshotPath(run)}; mkdir -p "\${path%/*}"; mv ${`${SCRATCH_MEMBER}/snap/db`} "$path"`;
  await connection.run(script, { slow: true });
  await raiseRevision(connection, snapshotPath(run), seen);
}

/**
 * RKE2's restore makes the cluster's id from the server's address alone, so a second one would repeat it. With an id of
 * its own, the cluster refuses a member that returns with old data, and the two can be told apart.
 */
export async function renewClusterId(connection: Connection, walDirectory: string): Promise<void> {
  const [file = "", another] = (await connection.run(sh`ls ${walDirectory}/*.wal`)).trimEnd().split("\n");
  const log = gunzipSync(await buffer(connection.read(sh`gzip -1 <${file}`)));
  const renewed = another === undefined && withClusterId(log, randomBytes(8).readBigUInt64BE());
  ensure(renewed, `The log that the restore left in ${walDirectory} is not one whole file.`);
  await connection.run(sh`${printBytes(renewed.toString(BYTES))} >${file}`);
}

/** The slow copy between file systems comes first. Once it has its new data, RKE2 may start at a boot. */
function adoptScratch(run: Run): Script {
  const incoming = `${ETCD}/member.kubemend`;
  return sh`
    mkdir -p ${ETCD}; rm -rf ${incoming}
    mv ${SCRATCH_MEMBER} ${incoming}; find ${incoming} -exec sync {} +
    ${setDataAside(run, { dataDir: ETCD })}
    ${moveDataIn(incoming, { dataDir: ETCD })}
    mv ${`${SCRATCH_ETCD}/name`} ${ETCD}
    systemctl enable -q ${UNIT}
    rm -r ${SCRATCH} ${snapshotPath(run)}`;
}

async function storeSnapshot(run: Run, node: string): Promise<void> {
  const { chunks } = await openSnapshot(run.pool, run.spec.restore ?? {});
  const hash = await sendSnapshot(run, node, snapshotPath(run), chunks);
  ensure(hash === run.observed.snapshot?.hash, "The snapshot has changed since it was checked.");
  await raiseRevision(run.pool.connection(node), snapshotPath(run), await revisionSeen(run));
}

async function reset(run: Run, node: string, restore: boolean, setup: Setup): Promise<void> {
  const connection = run.pool.connection(node);
  await assertAsPlanned(run, node);
  await configure(run, node, UNIT, setup);
  if (!restore) await saveSurvivorSnapshot(run, node);
  const flags = [`--cluster-reset-restore-path=${snapshotPath(run)}`, "--etcd-s3=false"];
  await connection.run(sh`${[CHANGE_LOCK, STOP, EMPTY_SCRATCH, resetScratch(run, node, flags)]}`, { slow: true });
  await renewClusterId(connection, `${SCRATCH_MEMBER}/wal`);
  await connection.run(sh`${[CHANGE_LOCK, STOP, adoptScratch(run)]}`, { slow: true });
  await start(run, node, UNIT, "serve", () => assertRunning(run, node, UNIT).then(() => assertServing(run, node)));
  await awaitApi.run(run, { node });
}

/** This comes before any server is stopped, while all can still tell their revision. */
export const receiveSnapshot: Operation<{ readonly node: string; readonly source: string }> = {
  name: "receive-snapshot",
  describe: ({ node, source }, cluster) => onNode(cluster, node, "etcd", `receive ${source}`),
  permissions: ({ node, source }) => [toRemove(`send ${source} to ${node}`, { node, receive: source })],
  needsBackup: always,
  downtime: none,
  files: none,
  run: (run, { node }) => storeSnapshot(run, node),
};

const SERVERS = ["etcd", "kube-apiserver"];

/** Without `source`, the new cluster starts from the server's own data. */
export const resetCluster: Operation<{ readonly node: string; readonly source?: string; readonly setup: Setup }> = {
  name: "reset-cluster",
  describe({ node, source = "a copy of its own data", setup }, cluster) {
    const text = `run RKE2's cluster reset on ${source}, with a bumped revision; set any etcd data aside, and start it as the only member`;
    return onNode(cluster, node, "etcd", text, describeSetup(cluster, node, setup));
  },
  permissions: ({ node, source, setup }) => [
    toRemove(`run RKE2's cluster reset on ${node}`, { reset: node, source, setup }),
  ],
  needsBackup: always,
  downtime: ({ node }) => [{ node, restarts: SERVERS, awaits: SERVERS }],
  files: ({ node, setup }, preview, cluster) => previewSetup(preview, cluster, node, UNIT, setup),
  run: (run, { node, source, setup }) => reset(run, node, source !== undefined, setup),
};
