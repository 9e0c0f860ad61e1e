import { mapAddresses } from "../../formats/address.ts";
import { withInterim, withoutInterim } from "../../formats/balancer.ts";
import { sh } from "../../formats/shell.ts";
import { changeHost } from "../../operations/files/write.ts";
import type { Run } from "../../operations/run.ts";
import { ensure, waitFor } from "../../operations/support/wait.ts";
import type { StepOf } from "../../plan/step.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";
import { asInterim } from "./interim.ts";

export async function balance(run: Run, { node, paths, reload, interim, map }: StepOf<"balance">): Promise<void> {
  const { files, progress } = run.fleet.host(node);
  const writes = paths.flatMap((path) => {
    const before = files[path]?.content ?? "";
    const content = interim ? withInterim(before, interim) : mapAddresses(withoutInterim(before), map);
    return content === before ? [] : [{ path, content }];
  });
  if (writes.length === 0 && !reload.some(({ name }) => progress.restart.includes(name))) return;
  const processes = async (): Promise<string[]> => {
    const script = sh`${[FIND_PROCESSES, ...reload.map(({ name }) => sh`pids ${name}`)]}`;
    return (await run.fleet.connection(node).run(script)).match(/\d+/g) ?? [];
  };
  const before = await processes();
  await changeHost(interim ? asInterim(run) : run, node, { writes, restart: reload });
  // A reload returns before the new settings count, which is when a new worker has started.
  await waitFor(run, { for: `the balancer on ${node} to reload`, seconds: 30 }, async () => {
    const isFresh = (await processes()).some((process) => !before.includes(process));
    ensure(isFresh || before.length === 0, "it has started no new process");
  });
}
