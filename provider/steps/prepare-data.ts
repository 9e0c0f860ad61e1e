import { sh } from "../formats/shell.ts";
import { etcdFoldersOf } from "../model/host.ts";
import { WIDEN_PATH } from "../observe/probe.ts";
import { openSnapshot } from "../observe/snapshot.ts";
import { templateFacts } from "../operations/files/render.ts";
import type { Run } from "../operations/run.ts";
import { ensure } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";
import { defineEtcdTool, reachRuntime } from "../scripts/etcd-tools.ts";
import { sendSnapshot } from "./back-up.ts";
import { raiseRevision, revisionSeen } from "./raise-revision.ts";
import { saveSurvivorDatabase } from "./survivor-database.ts";

export function workFolder(run: Run): string {
  return `${run.folder}/work`;
}

export async function prepareData(run: Run, step: StepOf<"prepare-data">): Promise<void> {
  const { node, name, peerUrl } = step;
  const work = workFolder(run);
  const template = templateFacts(run, step.template);
  const { etcd } = template.components;
  ensure(etcd, `${template.name} has no etcd.`);
  if (step.from === "snapshot" && run.spec.restore) {
    const { chunks } = await openSnapshot(run.fleet, run.spec.restore);
    const hash = await sendSnapshot(run, node, `${work}/snapshot.db`, chunks);
    ensure(hash === run.facts.snapshot?.hash, "The snapshot has changed since it was checked.");
  }
  const connection = run.fleet.connection(node);
  const reach = reachRuntime(template);
  const setUp = sh`
    ${[WIDEN_PATH, reach.setUp]}
    umask 077; mkdir -p ${work}
    ${defineEtcdTool(etcd, reach.runtime, work)}`;
  if (step.from === "survivor") {
    await saveSurvivorDatabase(connection, { ...etcdFoldersOf(template), work, name: `kubemend-${run.id}`, setUp });
  }
  await raiseRevision(connection, `${work}/snapshot.db`, await revisionSeen(run));
  // A new token gives a new cluster id, so a member that returns with old data is refused and can be told.
  await connection.run(
    sh`
      ${setUp}
      program=etcdutl; tool etcdutl version >/dev/null 2>&1 </dev/null || program=etcdctl
      tool $program snapshot restore ${`${work}/snapshot.db`} --data-dir ${`${work}/restored`} --name ${name} \
        --initial-cluster ${`${name}=${peerUrl}`} --initial-advertise-peer-urls ${peerUrl} \
        --initial-cluster-token ${`kubemend-${run.id}`} >&2 </dev/null`,
    { slow: true },
  );
}
