import { present } from "../../collections.ts";
import { sh } from "../../formats/shell.ts";
import { valuesAfter } from "../../formats/text.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import type { EtcdFolders } from "../../model/probe.ts";
import { etcdFilesScript, readEtcdFiles } from "../../observe/etcd-files.ts";
import { RepairError } from "../../problem.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { FIND_PROCESSES, kubeletUnitOf, stopService } from "../../scripts/services.ts";
import { always, none, onNode, type Operation } from "../operation.ts";
import { toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { assertAsPlanned } from "../support/recheck.ts";
import { moveDataIn, setDataAside } from "./data-folders.ts";
import { workFolder } from "./restore-data-dir.ts";

export interface SwapDataDir extends EtcdFolders {
  readonly node: string;
}

/** The consent and the backup were for the data that the plan saw, so none may have appeared where it saw none. */
async function assertNoNewData(run: Run, node: string, folders: EtcdFolders): Promise<void> {
  const planned = run.observed.hosts[node];
  const seen = planned && etcdFoldersOf(planned).dataDir === folders.dataDir ? planned : undefined;
  if (seen?.etcdData) return;
  const output = await run.pool.connection(node).run(etcdFilesScript(folders));
  const { etcdData, dataFault } = readEtcdFiles(valuesAfter("data", output).at(-1) ?? "", folders);
  if (!etcdData && (!dataFault || seen?.dataFault)) return;
  const remedy = seen ? "Preview again." : "Put etcd's manifest or unit back, or move that data away.";
  throw new RepairError(`${folders.dataDir} holds data that the plan did not see, so it was left alone. ${remedy}`);
}

/** Leaves etcd stopped: the next step starts it, once its files are right. */
export const swapDataDir: Operation<SwapDataDir> = {
  name: "swap-data-dir",
  describe: ({ node }, cluster) =>
    onNode(cluster, node, "etcd", "set its etcd data aside and put the new data in its place"),
  permissions: ({ node, dataDir }) => [toRemove(`replace ${dataDir} on ${node}`, { node, replace: dataDir })],
  needsBackup: always,
  downtime: ({ node }) => [{ node, restarts: ["etcd"] }],
  files: none,
  async run(run, { node, dataDir, walDir }) {
    const { etcd, "kube-apiserver": apiServer } = run.pool.host(node).components;
    const connection = run.pool.connection(node);
    const folders = { dataDir, walDir };
    const incoming = `${dataDir}/member.kubemend`;
    // The slow copy between file systems comes first, so that there is no data for only an instant.
    const stage = sh`
    ${CHANGE_LOCK}
    mkdir -p ${dataDir}; rm -rf ${incoming}
    mv ${`${workFolder(run)}/restored/member`} ${incoming}; chown -R --reference=${dataDir} ${incoming}
    find ${incoming} -exec sync {} +`;
    await connection.run(stage, { slow: true });
    await Promise.all([assertAsPlanned(run, node), assertNoNewData(run, node, folders)]);
    const swap = sh`
    ${CHANGE_LOCK}
    ${FIND_PROCESSES}
    ${etcd && !etcd.unit ? sh`systemctl stop ${kubeletUnitOf(etcd)}` : sh``}
    ${present([etcd, etcd?.unit ? undefined : apiServer]).map(stopService)}
    ${setDataAside(run, folders)}
    ${moveDataIn(incoming, folders)}
    rm -r ${workFolder(run)}`;
    await connection.run(swap, { slow: true });
    await run.pool.read(node, folders);
  },
};
