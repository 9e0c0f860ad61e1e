import { present } from "../collections.ts";
import { sh } from "../formats/shell.ts";
import { etcdFoldersOf } from "../model/host.ts";
import { changeHost } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import { assertAsPlanned } from "../operations/support/recheck.ts";
import type { StepOf } from "../plan/step.ts";
import { CHANGE_LOCK } from "../scripts/change-lock.ts";
import { FIND_PROCESSES, stopService } from "../scripts/services.ts";
import { setDataAside } from "./etcd-folders.ts";

export async function retireMember(run: Run, { node }: StepOf<"retire-member">): Promise<void> {
  await assertAsPlanned(run, node);
  const host = run.fleet.host(node);
  const { components } = host;
  const { etcd } = components;
  const folders = etcdFoldersOf(host);
  // It must be unable to start again before its data goes: an empty first member would found a second cluster.
  if (etcd?.unit) await run.fleet.connection(node).run(sh`systemctl disable -q --now ${etcd.unit}`);
  else if (etcd) {
    const restart = present([etcd, components["kube-apiserver"]]);
    await changeHost(run, node, { writes: etcd.definition.map((path) => ({ path })), restart });
  }
  const script = sh`${[CHANGE_LOCK, FIND_PROCESSES, stopService({ name: "etcd", dataDir: folders.dataDir }), setDataAside(run, folders)]}`;
  await run.fleet.connection(node).run(script, { slow: true });
  await run.fleet.read(node);
}
