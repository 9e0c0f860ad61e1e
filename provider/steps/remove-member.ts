import { mayRemoveWorking } from "../plan/quorum.ts";
import type { StepOf } from "../plan/step.ts";
import { countVoters, handOverLeadership, withQuorum } from "../run/cluster.ts";
import type { Run } from "../run/context.ts";
import { ensure, waitFor } from "../run/wait.ts";

export async function removeMember(run: Run, { id, name, liveOn }: StepOf<"remove-member">): Promise<void> {
  await waitFor(run, { for: `etcd to let member ${name} go`, seconds: 90 }, () =>
    withQuorum(
      run,
      async (etcd) => {
        if (!(await etcd.members()).some((member) => member.id === id)) return;
        if (liveOn) {
          const { voters, working, silent } = await countVoters(run);
          const isWorking = working.some((member) => member.id === id);
          ensure(mayRemoveWorking(voters.length, working.length + (isWorking ? 0 : 1)), silent);
          if (isWorking) await handOverLeadership(run, liveOn, working);
        } else {
          ensure(!(await etcd.heardPeers()).includes(id), "it is not dead: its peers hear it");
        }
        await etcd.remove(id);
      },
      liveOn,
    ),
  );
}
