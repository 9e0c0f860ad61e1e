import { type AddressMap, describeMap, mapAddresses, mapWithin } from "../../formats/address.ts";
import { type Interim, withInterim, withoutInterim } from "../../formats/balancer.ts";
import { sh } from "../../formats/shell.ts";
import type { Service } from "../../model/component.ts";
import { listOf } from "../../problem.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";
import { changeHost } from "../files/write.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toChange, toRestart } from "../permission.ts";
import { asInterim } from "../run.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface UpdateBalancer {
  readonly node: string;
  readonly paths: readonly string[];
  readonly reload: readonly Service[];
  /** Without it, the files get their final form. */
  readonly interim?: Interim;
  readonly map: AddressMap;
  readonly purpose: string;
}

function edited(content: string, { interim, map }: Pick<UpdateBalancer, "interim" | "map">): string {
  return interim ? withInterim(content, interim) : mapAddresses(withoutInterim(content), map);
}

export const updateBalancer: Operation<UpdateBalancer> = {
  name: "update-balancer",
  describe({ node, paths, reload, map, purpose }, cluster) {
    const details = paths.flatMap((path) => {
      const moved = describeMap(mapWithin(cluster.observed.hosts[node]?.files[path]?.content ?? "", map));
      return moved ? `${path}: ${moved}` : [];
    });
    return onNode(cluster, node, "host", `${listOf(reload.map(({ name }) => name))}: ${purpose}`, details);
  },
  permissions: ({ node, paths, reload, map }) => [
    ...paths.map((path) => toChange(`change ${path} on ${node}`, { node, balancer: path, map })),
    ...reload.map(({ name }) => toRestart(node, name)),
  ],
  needsBackup: unlessWorker,
  downtime: none,
  files(args, preview) {
    for (const path of args.paths) preview.rewrite(args.node, path, (content) => edited(content, args));
  },
  async run(run, { node, paths, reload, interim, map }) {
    const { files, progress } = run.pool.host(node);
    const writes = paths.flatMap((path) => {
      const before = files[path]?.content ?? "";
      const content = edited(before, { interim, map });
      return content === before ? [] : [{ path, content }];
    });
    if (writes.length === 0 && !reload.some(({ name }) => progress.restart.includes(name))) return;
    const processes = async (): Promise<string[]> => {
      const script = sh`${[FIND_PROCESSES, ...reload.map(({ name }) => sh`pids ${name}`)]}`;
      return (await run.pool.connection(node).run(script)).match(/\d+/g) ?? [];
    };
    const before = await processes();
    await changeHost(interim ? asInterim(run) : run, node, { writes, restart: reload });
    // A reload returns before the new settings count, which is when a new worker has started.
    await waitFor(run, { for: `the balancer on ${node} to reload`, seconds: 30 }, async () => {
      const isFresh = (await processes()).some((process) => !before.includes(process));
      ensure(isFresh || before.length === 0, "it has started no new process");
    });
  },
};
