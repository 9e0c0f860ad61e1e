import { DEFAULT_DATA_DIR } from "./components.ts";
import type { EtcdFolders } from "./etcd-files.ts";
import type { HostFacts } from "./facts.ts";

/** Where a host's etcd keeps its data, or else where data was found, or else where it was looked for. */
export function etcdFoldersOf({ components: { etcd }, etcdData }: HostFacts): EtcdFolders {
  if (etcd?.dataDir) return { dataDir: etcd.dataDir, walDir: etcd.walDir };
  return { dataDir: etcdData?.directory ?? DEFAULT_DATA_DIR, walDir: etcdData?.walDirectory };
}
