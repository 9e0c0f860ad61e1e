import { present } from "../../collections.ts";
import { sh } from "../../formats/shell.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { FIND_PROCESSES, stopService } from "../../scripts/services.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toRemove } from "../permission.ts";
import { assertAsPlanned } from "../support/recheck.ts";
import { setDataAside } from "./data-folders.ts";

export interface ArchiveData {
  readonly node: string;
}

export const archiveData: Operation<ArchiveData> = {
  name: "archive-data",
  describe({ node }, cluster) {
    const { unit, definition = [] } = cluster.observed.hosts[node]?.components.etcd ?? {};
    const details = unit ? [`disable ${unit}`] : definition.map((path) => `${path}: set aside`);
    return onNode(cluster, node, "etcd", "stop etcd and set its data aside", details);
  },
  permissions: ({ node }) => [toRemove(`stop etcd and set its data aside on ${node}`, { archiveData: node })],
  needsBackup: unlessWorker,
  downtime: ({ node }) => [{ node, stops: ["etcd"] }],
  files: none,
  async run(run, { node }) {
    await assertAsPlanned(run, node);
    const host = run.pool.host(node);
    const { components } = host;
    const { etcd } = components;
    const folders = etcdFoldersOf(host);
    // It must be unable to start again before its data goes: an empty first member would found a second cluster.
    if (etcd?.unit) await run.pool.connection(node).run(sh`systemctl disable -q --now ${etcd.unit}`);
    else if (etcd) {
      const restart = present([etcd, components["kube-apiserver"]]);
      await changeHost(run, node, { writes: etcd.definition.map((path) => ({ path })), restart });
    }
    const script = sh`${[CHANGE_LOCK, FIND_PROCESSES, stopService({ name: "etcd", dataDir: folders.dataDir }), setDataAside(run, folders)]}`;
    await run.pool.connection(node).run(script, { slow: true });
    await run.pool.read(node);
  },
};
