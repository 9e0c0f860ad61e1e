import pLimit, { type LimitFunction } from "p-limit";
import { mayRestartOne } from "../analyze/quorum.ts";
import { sh } from "../formats/shell.ts";
import type { Service } from "../model/component.ts";
import type { Fleet } from "../observe/host-pool.ts";
import { render } from "../operations/files/render.ts";
import { changeHost } from "../operations/files/write.ts";
import type { Run } from "../operations/run.ts";
import { countVoters, handOverLeadership } from "../operations/support/cluster.ts";
import { isApiServerReady, servingMember } from "../operations/support/recheck.ts";
import { ensure, waitFor } from "../operations/support/wait.ts";
import type { StepOf } from "../plan/step.ts";
import { stopService } from "../scripts/services.ts";

/** Members that serve restart one at a time, also if the plan took them for down. */
const turns = new WeakMap<Fleet, LimitFunction>();

function inTurn(run: Run, node: string, restart: () => Promise<void>): Promise<void> {
  const turn = turns.get(run.fleet) ?? pLimit(1);
  turns.set(run.fleet, turn);
  return turn(async () => {
    await waitFor(run, { for: `the other members to be able to do without ${node}`, seconds: 120 }, async () => {
      const { voters, working, silent } = await countVoters(run);
      const isWorking = working.some(({ id }) => id === run.fleet.host(node).etcdData?.memberId);
      ensure(mayRestartOne(voters.length, working.length + (isWorking ? 0 : 1)), silent);
      if (isWorking) await handOverLeadership(run, node, working);
    });
    await restart();
  });
}

/** Looks again at the servers that were down. One that works by now is spared, unless its files change. */
async function recheck(run: Run, step: StepOf<"edit">): Promise<{ restart: readonly Service[]; serving: boolean }> {
  const { node, restart, guardQuorum, ifStillDown = [] } = step;
  const etcd = restart.find(({ name }) => name === "etcd");
  const serving = guardQuorum || (etcd !== undefined && (await servingMember(run, node)) !== undefined);
  const sparesEtcd = serving && ifStillDown.includes("etcd");
  // A stacked etcd is slow to start while its API server runs.
  const followsEtcd = etcd && !sparesEtcd && !etcd.unit;
  const sparesApi = ifStillDown.includes("kube-apiserver") && !followsEtcd && (await isApiServerReady(run, node));
  const spared = [...(sparesEtcd ? ["etcd"] : []), ...(sparesApi ? ["kube-apiserver"] : [])];
  for (const name of spared) run.say(`  ${name} on ${node} works by now, and is not restarted`);
  return { restart: restart.filter(({ name }) => !spared.includes(name)), serving: serving && !sparesEtcd };
}

export async function edit(run: Run, step: StepOf<"edit">): Promise<void> {
  const { node, edits, disable } = step;
  const writes = await render(run, run.fleet.host(node), edits);
  const { restart, serving } = await recheck(run, step);
  const change = async (): Promise<void> => {
    const stopping = disable.map((unit) => stopService({ name: unit, unit }));
    // A unit is stopped while its file is still there.
    if (disable.length > 0) await run.fleet.connection(node).run(sh`systemctl disable -q ${disable}; ${stopping}`);
    await changeHost(run, node, { writes, links: step.links, restart });
  };
  await (serving ? inTurn(run, node, change) : change());
}
