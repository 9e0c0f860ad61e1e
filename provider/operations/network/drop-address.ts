import type { Readdressing } from "../../formats/network/format.ts";
import { CLOUD_INIT_FILE, readdress, settingsOf } from "../../formats/network/index.ts";
import { sh } from "../../formats/shell.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { FilePreview } from "../file-preview.ts";
import { DEFINE_REPLACE } from "../files/replace.ts";
import type { Write } from "../files/targets.ts";
import { changeHost, replaceFile } from "../files/write.ts";
import { always, none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChange, toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { describeAttachment, detach, reloadManagers, undoDetach } from "./attachment.ts";
import { underTimer } from "./undo-timer.ts";
import { RESTORE_HELD } from "./vips.ts";

export interface NetworkChange {
  readonly node: string;
  readonly change: Readdressing;
}

/** A mistyped prefix is refused, but the plan that would show it is made first. */
export function editedSettings({ node, change }: NetworkChange, { observed }: ClusterState): Record<string, string> {
  const isValid = change.to.prefix <= 32 || change.to.address.includes(":");
  return isValid ? readdress(observed.network?.hosts[node]?.files ?? {}, change) : {};
}

function describeSettings(args: NetworkChange, cluster: ClusterState): string[] {
  const { from, to } = args.change;
  return Object.keys(editedSettings(args, cluster)).map((path) =>
    path === CLOUD_INIT_FILE
      ? `${path}: tell cloud-init to leave the network alone`
      : `${path}: ${describeAttachment(from)} => ${describeAttachment(to)}`,
  );
}

function previewSettings(args: NetworkChange, preview: FilePreview, cluster: ClusterState): void {
  const { files = {} } = cluster.observed.network?.hosts[args.node] ?? {};
  for (const [path, content] of Object.entries(editedSettings(args, cluster)))
    preview.rewrite(args.node, path, () => content, files[path]);
}

/** The host's network files as they are to be, from what they hold now. */
async function newSettings(run: Run, node: string, change: Readdressing): Promise<Write[]> {
  const paths = Object.keys(run.observed.network?.hosts[node]?.files ?? {});
  const { files } = await run.pool.read(node, { files: paths });
  const contents = Object.fromEntries(paths.flatMap((path) => (files[path] ? [[path, files[path].content]] : [])));
  return Object.entries(readdress(contents, change)).map(([path, content]) => ({ path, content }));
}

export const stageNetwork: Operation<NetworkChange> = {
  name: "stage-network",
  describe: (args, cluster) =>
    onNode(cluster, args.node, "host", "write its settings for the next boot", describeSettings(args, cluster)),
  permissions: ({ node, change }) => [
    toChange(`change the network of ${node} from its next boot`, { node, atNextBoot: change }),
  ],
  needsBackup: always,
  downtime: none,
  files: previewSettings,
  async run(run, { node, change }) {
    await changeHost(run, node, { writes: await newSettings(run, node, change), restart: [] });
  },
};

export const dropAddress: Operation<NetworkChange> = {
  name: "drop-address",
  describe: (args, cluster) =>
    onNode(
      cluster,
      args.node,
      "host",
      `drop ${args.change.from.address} for good; undo that unless a fresh login works`,
      describeSettings(args, cluster),
    ),
  permissions: ({ node, change }) => [toRemove(`drop the old address of ${node}`, { node, drop: change })],
  needsBackup: unlessWorker,
  downtime: none,
  files: previewSettings,
  async run(run, { node, change }) {
    const { from, to } = change;
    const { files = {}, routes = [] } = run.observed.network?.hosts[node] ?? {};
    const writes = await newSettings(run, node, change);
    const netplan = [from, to].some((one) => settingsOf(files, one).some(({ format }) => format.name === "netplan"));
    const destinations = routes
      .filter(
        ({ destination, gateway, device }) =>
          destination !== "default" && gateway === from.gateway && device === from.device,
      )
      .map(({ destination }) => destination);
    const restore = writes.map(({ path }) => replaceFile(path, run.pool.host(node).files[path]?.content ?? ""));
    const undo = sh`${[DEFINE_REPLACE, ...restore, reloadManagers({ from: to, to: from }, netplan), undoDetach(change), RESTORE_HELD]}`;
    const also = sh`(umask 022; ${[detach(change, destinations), reloadManagers(change, netplan), RESTORE_HELD]}) 8>&-`;
    const fresh = await underTimer(run, node, undo, () => changeHost(run, node, { writes, restart: [], also }));
    fresh.close();
  },
};
