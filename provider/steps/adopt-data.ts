import { FIND_PROCESSES, kubeletUnitOf, stopService } from "../clients/services.ts";
import { sh } from "../clients/shell.ts";
import { present } from "../collections.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { CHANGE_LOCK } from "../run/lock.ts";
import { workFolder } from "./prepare-data.ts";
import { setDataAside } from "./retire-member.ts";

/** Leaves etcd stopped: the next step starts it, once its files are right. */
export async function adoptData(run: Run, { node, dataDir }: StepOf<"adopt-data">): Promise<void> {
  const { etcd, "kube-apiserver": apiServer } = run.fleet.host(node).components;
  const incoming = `${dataDir}/member.kubemend`;
  // The slow copy between file systems comes first, so that there is no data for only an instant.
  const script = sh`
    ${CHANGE_LOCK}
    ${FIND_PROCESSES}
    mkdir -p ${dataDir}; rm -rf ${incoming}
    mv ${`${workFolder(run)}/restored/member`} ${incoming}; chown -R --reference=${dataDir} ${incoming}
    find ${incoming} -exec sync {} +
    ${etcd && !etcd.unit ? sh`systemctl stop ${kubeletUnitOf(etcd)}` : sh``}
    ${present([etcd, etcd?.unit ? undefined : apiServer]).map(stopService)}
    ${setDataAside(run, dataDir)}
    mv ${incoming} ${`${dataDir}/member`}
    rm -r ${workFolder(run)}`;
  await run.fleet.connection(node).run(script, { slow: true });
  await run.fleet.read(node, { dataDir });
}
