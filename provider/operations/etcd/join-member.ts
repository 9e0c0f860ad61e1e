import { accountOf } from "../../analyze/files/key-files.ts";
import { mayAdd } from "../../analyze/quorum.ts";
import { hasFlag, setFlag } from "../../formats/flags.ts";
import type { MemberEntry } from "../../formats/logged-members.ts";
import { sh } from "../../formats/shell.ts";
import { atLeast } from "../../formats/version.ts";
import type { Copy } from "../../model/edits.ts";
import { renderCopy, sourceHostOf } from "../files/render.ts";
import type { Write } from "../files/targets.ts";
import { installCopy } from "../host/install.ts";
import { always, onNode, type Operation } from "../operation.ts";
import { toChange, toCopy } from "../permission.ts";
import type { Run } from "../run.ts";
import { countVoters, withQuorum } from "../support/cluster.ts";
import { ensure, waitFor } from "../support/wait.ts";

export interface JoinMember {
  readonly node: string;
  readonly name: string;
  readonly peerUrl: string;
  readonly copy: Copy;
  readonly details: readonly string[];
}

/** Listing first makes this safe to repeat: an add that timed out may have landed all the same. */
function addMember(run: Run, { node, peerUrl }: JoinMember): Promise<{ members: MemberEntry[]; version: string }> {
  return waitFor(run, { for: `etcd to accept ${node} as a new member`, seconds: 120 }, async () => {
    const { voters, working, silent } = await countVoters(run);
    return withQuorum(run, async (etcd) => {
      const [members, { version }] = await Promise.all([etcd.members(), etcd.status()]);
      if (members.some(({ peerUrls }) => peerUrls.includes(peerUrl))) return { members, version };
      ensure(mayAdd(voters.length, working.length), silent);
      return { members: await etcd.add(peerUrl, atLeast(version, 3, 4)), version };
    });
  });
}

function initialCluster({ name, peerUrl }: JoinMember, members: readonly MemberEntry[]): string {
  return members
    .flatMap((member) => member.peerUrls.map((url) => `${url === peerUrl ? name : member.name || member.id}=${url}`))
    .join();
}

function withMembers(writes: readonly Write[], definition: readonly string[], members: string): Write[] {
  const holder = (flag: string): Write | undefined =>
    writes.findLast(({ path, content = "" }) => definition.includes(path) && hasFlag(content, flag));
  const settings = Object.entries({ "initial-cluster": members, "initial-cluster-state": "existing" });
  return writes.map((write) => ({
    ...write,
    content: settings
      .filter(([flag]) => write === (holder(flag) ?? holder("initial-advertise-peer-urls")))
      .reduce((content, [flag, value]) => setFlag(content, flag, value), write.content ?? ""),
  }));
}

function promote(run: Run, { node, peerUrl }: JoinMember, version: string): Promise<void> {
  return waitFor(run, { for: `${node} to catch up and become a voter`, seconds: 600, logOf: [node, "etcd"] }, () =>
    withQuorum(
      run,
      async (etcd) => {
        const member = (await etcd.members()).find(({ peerUrls }) => peerUrls.includes(peerUrl));
        ensure(member, "it is no longer in the member list");
        // Older versions would promote a learner that has never run.
        ensure(member.name !== "" || atLeast(version, 3, 6), "it has not started");
        if (member.learner) await etcd.promote(member.id);
      },
      node,
    ),
  );
}

export const joinMember: Operation<JoinMember> = {
  name: "join-member",
  describe: ({ node, name, peerUrl, copy, details }, cluster) =>
    onNode(cluster, node, "etcd", `join etcd as ${name} at ${peerUrl}, set up like ${copy.sourceNode.name}`, details),
  permissions: ({ node, name, peerUrl, copy }) => [
    toChange(`add the etcd member ${name} at ${peerUrl}`, { addMember: name, peerUrl }),
    ...toCopy(node, copy),
  ],
  needsBackup: always,
  downtime({ node }, { observed }) {
    const lacksLearners = Object.values(observed.members).some(
      ({ status }) => status && !atLeast(status.version, 3, 4),
    );
    return [{ node, awaits: ["etcd"], addsVoter: lacksLearners }];
  },
  files({ node, copy }, preview) {
    preview.copy(node, copy.sourceNode, copy.files);
    const copies = copy.files.map(({ path }) => ({ path, content: preview.open(node, path).after }));
    const definition = preview.sourceNode(copy.sourceNode)?.components.etcd?.definition ?? [];
    // The list is etcd's own answer to the join.
    for (const { path, content = "" } of withMembers(copies, definition, "THE-MEMBERS-AT-THAT-STEP"))
      preview.rewrite(node, path, () => content);
  },
  async run(run, step) {
    const { node, copy } = step;
    const sourceNode = sourceHostOf(run, copy.sourceNode);
    const { etcd } = sourceNode.components;
    ensure(etcd?.dataDir, `${sourceNode.name} has no etcd to copy.`);
    // All that can fail comes before the add: before etcd 3.4 the newcomer counts for the quorum at once.
    const writes = await renderCopy(run, copy);
    const owner = accountOf(sourceNode, etcd) ?? "0:0";
    await run.pool.connection(node).run(sh`
    [ ! -e ${`${etcd.dataDir}/member/wal`} ] || { echo ${`${etcd.dataDir} already holds etcd data`} >&2; exit 1; }
    mkdir -p ${etcd.dataDir}; chmod 700 ${etcd.dataDir}; chown ${owner} ${etcd.dataDir}`);
    const { members, version } = await addMember(run, step);
    await installCopy(run, node, copy, withMembers(writes, etcd.definition, initialCluster(step, members)));
    await promote(run, step, version);
    await waitFor(run, { for: `${node} to have etcd data`, seconds: 60, logOf: [node, "etcd"] }, async () =>
      ensure(run.pool.host(node).etcdData ?? (await run.pool.read(node)).etcdData, "there is none yet"),
    );
  },
};
