import { FIND_PROCESSES, stopService } from "../clients/services.ts";
import { type Script, sh } from "../clients/shell.ts";
import { present } from "../collections.ts";
import type { StepOf } from "../plan/step.ts";
import type { Run } from "../run/context.ts";
import { CHANGE_LOCK } from "../run/lock.ts";
import { assertAsPlanned } from "../run/recheck.ts";
import { changeHost } from "../run/write.ts";
import { DEFAULT_DATA_DIR } from "../survey/components.ts";

/** Old data is never deleted. Only `member` moves, because the data directory may be a mount point. */
export function setDataAside(run: Run, dataDir: string): Script {
  const member = `${dataDir}/member`;
  return sh`[ ! -e ${member} ] || mv ${member} "$(mkdir -p ${run.folder}; mktemp -d ${`${run.folder}/etcd-set-aside.XXXX`})"`;
}

export async function retireMember(run: Run, { node }: StepOf<"retire-member">): Promise<void> {
  await assertAsPlanned(run, node);
  const { components, etcdData } = run.fleet.host(node);
  const { etcd } = components;
  const dataDir = etcd?.dataDir ?? etcdData?.directory ?? DEFAULT_DATA_DIR;
  // It must be unable to start again before its data goes: an empty first member would found a second cluster.
  if (etcd?.unit) await run.fleet.connection(node).run(sh`systemctl disable -q --now ${etcd.unit}`);
  else if (etcd) {
    const restart = present([etcd, components["kube-apiserver"]]);
    await changeHost(run, node, { writes: etcd.definition.map((path) => ({ path })), restart });
  }
  const script = sh`${[CHANGE_LOCK, FIND_PROCESSES, stopService({ name: "etcd", dataDir }), setDataAside(run, dataDir)]}`;
  await run.fleet.connection(node).run(script, { slow: true });
  await run.fleet.read(node);
}
