import { FIND_PROCESSES, kubeletUnitOf, stopService } from "../clients/services.ts";
import { sh } from "../clients/shell.ts";
import { present } from "../collections.ts";
import { valuesAfter } from "../formats/text.ts";
import type { StepOf } from "../plan/step.ts";
import { RepairError } from "../problem.ts";
import type { Run } from "../run/context.ts";
import { CHANGE_LOCK } from "../run/lock.ts";
import { type EtcdFolders, etcdFilesScript, readEtcdFiles } from "../survey/etcd-files.ts";
import { etcdFoldersOf } from "../survey/etcd-folders.ts";
import type { Probe } from "../survey/facts.ts";
import { moveDataIn, setDataAside } from "./etcd-folders.ts";
import { workFolder } from "./prepare-data.ts";

function describeData({ etcdData, dataFault }: Pick<Probe, "etcdData" | "dataFault"> = {}): string {
  if (etcdData) return `the data of member ${etcdData.memberId} of cluster ${etcdData.clusterId}`;
  return dataFault ? `data of which ${dataFault}` : "no data";
}

/** The consent and the backup were for the data that the plan saw. */
async function assertDataAsSeen(run: Run, node: string, folders: EtcdFolders): Promise<void> {
  const planned = run.facts.hosts[node];
  const wasSeen = planned && etcdFoldersOf(planned).dataDir === folders.dataDir;
  const output = await run.fleet.connection(node).run(etcdFilesScript(folders));
  const found = describeData(readEtcdFiles(valuesAfter("data", output).at(-1) ?? "", folders));
  const expected = describeData(wasSeen ? planned : undefined);
  if (found === expected) return;
  const remedy = wasSeen ? "Preview again." : "Put etcd's manifest or unit back, or move that data away.";
  throw new RepairError(
    `${node}: ${folders.dataDir} holds ${found}, but the plan saw ${expected}. It was left as it is. ${remedy}`,
  );
}

/** Leaves etcd stopped: the next step starts it, once its files are right. */
export async function adoptData(run: Run, { node, dataDir, walDir }: StepOf<"adopt-data">): Promise<void> {
  const { etcd, "kube-apiserver": apiServer } = run.fleet.host(node).components;
  const connection = run.fleet.connection(node);
  const folders = { dataDir, walDir };
  const incoming = `${dataDir}/member.kubemend`;
  // The slow copy between file systems comes first, so that there is no data for only an instant.
  const stage = sh`
    ${CHANGE_LOCK}
    mkdir -p ${dataDir}; rm -rf ${incoming}
    mv ${`${workFolder(run)}/restored/member`} ${incoming}; chown -R --reference=${dataDir} ${incoming}
    find ${incoming} -exec sync {} +`;
  await connection.run(stage, { slow: true });
  await assertDataAsSeen(run, node, folders);
  const swap = sh`
    ${CHANGE_LOCK}
    ${FIND_PROCESSES}
    ${etcd && !etcd.unit ? sh`systemctl stop ${kubeletUnitOf(etcd)}` : sh``}
    ${present([etcd, etcd?.unit ? undefined : apiServer]).map(stopService)}
    ${setDataAside(run, folders)}
    ${moveDataIn(incoming, folders)}
    rm -r ${workFolder(run)}`;
  await connection.run(swap, { slow: true });
  await run.fleet.read(node, folders);
}
