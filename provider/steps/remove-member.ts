import { mayRemoveWorking } from "../analyze/quorum.ts";
import { activePeersOf } from "../observe/etcd-peers.ts";
import type { Run } from "../operations/run.ts";
import { countVoters, handOverLeadership, withQuorum } from "../operations/support/cluster.ts";
import { ensure, waitFor } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";

export async function removeMember(run: Run, { id, name, liveOn }: StepOf<"remove-member">): Promise<void> {
  await waitFor(run, { for: `etcd to let member ${name} go`, seconds: 90 }, () =>
    withQuorum(
      run,
      async (etcd, host) => {
        const listed = (await etcd.members()).filter((member) => member.id === id);
        if (listed.length === 0) return;
        if (liveOn) {
          const { voters, working, silent } = await countVoters(run);
          const isWorking = working.some((member) => member.id === id);
          ensure(mayRemoveWorking(voters.length, working.length + (isWorking ? 0 : 1)), silent);
          if (isWorking) await handOverLeadership(run, liveOn, working);
        } else {
          ensure(!(await activePeersOf(run.fleet, host, listed)).includes(id), "it is not dead: its peers hear it");
        }
        await etcd.remove(id);
      },
      liveOn,
    ),
  );
}
