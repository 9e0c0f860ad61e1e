import { mayRemoveWorking } from "../../analyze/quorum.ts";
import type { EtcdClient } from "../../clients/etcd.ts";
import { atLeast } from "../../formats/version.ts";
import { ownerOf } from "../../model/resources.ts";
import { peersAndStorageOf } from "../../observe/etcd-peers.ts";
import { always, none, type Operation, under } from "../operation.ts";
import { toRemove } from "../permission.ts";
import type { Run } from "../run.ts";
import { countVoters, handOverLeadership, withQuorum } from "../support/cluster.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface RemoveMember {
  readonly id: string;
  readonly name: string;
  /** Its node, if it still votes. */
  readonly liveOn?: string;
}

/**
 * etcd 3.6 goes through its log again at a start, and then skips the updates of a member that has been removed since. Whoever
 * took over a URL of that member falls back to its own earlier one, unless the log has a later update.
 */
function restatePeerUrls(run: Run, except?: string): Promise<void> {
  const restate = async (etcd: EtcdClient): Promise<void> => {
    if (!atLeast((await etcd.status()).version, 3, 6)) return;
    for (const { id, learner, peerUrls } of await etcd.members()) {
      const host = Object.values(run.pool.hosts).find(({ etcdData }) => etcdData?.memberId === id);
      const own = host?.components.etcd?.flags["initial-advertise-peer-urls"];
      if (!learner && peerUrls.length === 1 && own === peerUrls[0] && own) await etcd.update(id, own);
    }
  };
  return waitFor(run, { for: "etcd to note its members' peer URLs again", seconds: 90 }, () =>
    withQuorum(run, restate, except),
  );
}

export const removeMember: Operation<RemoveMember> = {
  name: "remove-member",
  describe({ id, name, liveOn }, { membership }) {
    const { node, entry } = membership.members.find((member) => member.entry.id === id) ?? {};
    const which = `etcd member ${name} (${id}, ${entry?.peerUrls.join(", ")})`;
    const text = liveOn ? `hand over leadership if need be, then remove ${which}` : `remove the dead ${which}`;
    return under(node ? ownerOf(node, "etcd") : "ClusterHealth", text);
  },
  permissions: ({ id, name, liveOn }) => [
    toRemove(`remove the ${liveOn ? "" : "dead "}etcd member ${name} (${id})`, { removeMember: id, liveOn }),
  ],
  needsBackup: always,
  downtime: ({ id }) => [{ removesMember: id }],
  files: none,
  async run(run, { id, name, liveOn }) {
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
            ensure(
              !(await peersAndStorageOf(run.pool, host, listed)).activePeers.includes(id),
              "it is not dead: its peers hear it",
            );
          }
          await etcd.remove(id);
        },
        liveOn,
      ),
    );
    await restatePeerUrls(run, liveOn);
  },
};
