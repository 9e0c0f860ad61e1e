import type { Readdressing } from "../../formats/network/format.ts";
import { readdress, settingsOf } from "../../formats/network/index.ts";
import { sh } from "../../formats/shell.ts";
import { DEFINE_REPLACE } from "../../operations/files/replace.ts";
import { changeHost, replaceFile, type Write } from "../../operations/files/write.ts";
import type { Run } from "../../operations/run.ts";
import type { StepOf } from "../../plan/step.ts";
import { detach, reloadManagers, undoDetach } from "./attachment.ts";
import { underTimer } from "./undo-timer.ts";
import { RESTORE_HELD } from "./vips.ts";

/** The host's network files as they are to be, from what they hold now. */
async function newSettings(run: Run, node: string, change: Readdressing): Promise<Write[]> {
  const paths = Object.keys(run.facts.network?.hosts[node]?.files ?? {});
  const { files } = await run.fleet.read(node, { files: paths });
  const contents = Object.fromEntries(paths.flatMap((path) => (files[path] ? [[path, files[path].content]] : [])));
  return Object.entries(readdress(contents, change)).map(([path, content]) => ({ path, content }));
}

export async function stageNetwork(run: Run, { node, change }: StepOf<"stage-network">): Promise<void> {
  await changeHost(run, node, { writes: await newSettings(run, node, change), restart: [] });
}

export async function dropAddress(run: Run, { node, change }: StepOf<"drop-address">): Promise<void> {
  const { from, to } = change;
  const { files = {}, routes = [] } = run.facts.network?.hosts[node] ?? {};
  const writes = await newSettings(run, node, change);
  const netplan = [from, to].some((one) => settingsOf(files, one).some(({ format }) => format.name === "netplan"));
  const destinations = routes
    .filter(
      ({ destination, gateway, device }) =>
        destination !== "default" && gateway === from.gateway && device === from.device,
    )
    .map(({ destination }) => destination);
  const restore = writes.map(({ path }) => replaceFile(path, run.fleet.host(node).files[path]?.content ?? ""));
  const undo = sh`${[DEFINE_REPLACE, ...restore, reloadManagers({ from: to, to: from }, netplan), undoDetach(change), RESTORE_HELD]}`;
  const also = sh`(umask 022; ${[detach(change, destinations), reloadManagers(change, netplan), RESTORE_HELD]}) 8>&-`;
  const fresh = await underTimer(run, node, undo, () => changeHost(run, node, { writes, restart: [], also }));
  fresh.close();
}
