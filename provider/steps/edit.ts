import { stopService } from "../clients/services.ts";
import { sh } from "../clients/shell.ts";
import { mayRestartOne } from "../plan/quorum.ts";
import type { StepOf } from "../plan/step.ts";
import { countVoters, handOverLeadership } from "../run/cluster.ts";
import type { Run } from "../run/context.ts";
import { render } from "../run/render.ts";
import { ensure, waitFor } from "../run/wait.ts";
import { changeHost } from "../run/write.ts";

export async function edit(run: Run, { node, edits, restart, disable, guardQuorum }: StepOf<"edit">): Promise<void> {
  const writes = await render(run, run.fleet.host(node), edits);
  if (guardQuorum) {
    await waitFor(run, { for: `the other members to be able to do without ${node}`, seconds: 60 }, async () => {
      const { voters, working, silent } = await countVoters(run);
      const isWorking = working.some(({ id }) => id === run.fleet.host(node).etcdData?.memberId);
      ensure(mayRestartOne(voters.length, working.length + (isWorking ? 0 : 1)), silent);
      if (isWorking) await handOverLeadership(run, node, working);
    });
  }
  const stopping = disable.map((unit) => stopService({ name: unit, unit }));
  // A unit is stopped while its file is still there.
  if (disable.length > 0) await run.fleet.connection(node).run(sh`systemctl disable -q ${disable}; ${stopping}`);
  await changeHost(run, node, { writes, restart });
}
