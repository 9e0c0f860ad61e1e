import { mayAdd } from "../analyze/quorum.ts";
import type { Member } from "../formats/etcd-data.ts";
import { hasFlag, setFlag } from "../formats/flags.ts";
import { sh } from "../formats/shell.ts";
import { atLeast } from "../formats/version.ts";
import type { Component } from "../model/component.ts";
import { accountOf } from "../operations/files/key-files.ts";
import { renderCopy, templateFacts } from "../operations/files/render.ts";
import type { Write } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import { countVoters, withQuorum } from "../operations/support/cluster.ts";
import { ensure, waitFor } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";
import { installCopy } from "./install.ts";

/** Listing first makes this safe to repeat: an add that timed out may have landed all the same. */
function addMember(
  run: Run,
  { node, peerUrl }: StepOf<"join-member">,
): Promise<{ members: Member[]; version: string }> {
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

function withMembers(
  writes: readonly Write[],
  etcd: Component,
  { name, peerUrl }: StepOf<"join-member">,
  members: readonly Member[],
): Write[] {
  const cluster = members.flatMap((member) =>
    member.peerUrls.map((url) => `${url === peerUrl ? name : member.name || member.id}=${url}`),
  );
  const holder = (flag: string): Write | undefined =>
    writes.findLast(({ path, content = "" }) => etcd.definition.includes(path) && hasFlag(content, flag));
  const settings = Object.entries({ "initial-cluster": cluster.join(), "initial-cluster-state": "existing" });
  return writes.map((write) => ({
    ...write,
    content: settings
      .filter(([flag]) => write === (holder(flag) ?? holder("initial-advertise-peer-urls")))
      .reduce((content, [flag, value]) => setFlag(content, flag, value), write.content ?? ""),
  }));
}

function promote(run: Run, { node, peerUrl }: StepOf<"join-member">, version: string): Promise<void> {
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

export async function joinMember(run: Run, step: StepOf<"join-member">): Promise<void> {
  const { node, copy } = step;
  const template = templateFacts(run, copy.template);
  const { etcd } = template.components;
  ensure(etcd?.dataDir, `${template.name} has no etcd to copy.`);
  // All that can fail comes before the add: before etcd 3.4 the newcomer counts for the quorum at once.
  const writes = await renderCopy(run, copy);
  const owner = accountOf(template, etcd) ?? "0:0";
  await run.fleet.connection(node).run(sh`
    [ ! -e ${`${etcd.dataDir}/member/wal`} ] || { echo ${`${etcd.dataDir} already holds etcd data`} >&2; exit 1; }
    mkdir -p ${etcd.dataDir}; chmod 700 ${etcd.dataDir}; chown ${owner} ${etcd.dataDir}`);
  const { members, version } = await addMember(run, step);
  await installCopy(run, node, copy, withMembers(writes, etcd, step, members));
  await promote(run, step, version);
  await waitFor(run, { for: `${node} to have etcd data`, seconds: 60, logOf: [node, "etcd"] }, async () =>
    ensure(run.fleet.host(node).etcdData ?? (await run.fleet.read(node)).etcdData, "there is none yet"),
  );
}
