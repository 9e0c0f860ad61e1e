import { askBypass } from "../../analyze/workloads/admission.ts";
import type { EtcdClient } from "../../clients/etcd.ts";
import type { KubeClient } from "../../clients/kubernetes.ts";
import type { MemberEntry } from "../../formats/logged-members.ts";
import { failedWebhookIn, lacksService } from "../../formats/objects/webhooks.ts";
import type { Role } from "../../formats/roles.ts";
import { atLeast } from "../../formats/version.ts";
import type { ComponentName } from "../../model/component.ts";
import { describeProblem, messageOf, PermanentError } from "../../problem.ts";
import type { Run } from "../run.ts";
import { ensure, NotReadyError, type Wait, waitFor } from "./wait.ts";

/** The reachable nodes that are declared with a role. */
export function nodesWith(run: Run, role: Role): string[] {
  return run.spec.nodes
    .filter(({ name, roles }) => roles.includes(role) && run.trusted.includes(name))
    .map(({ name }) => name);
}

/** The listed hosts that did not answer, and catch up in a later run. */
export function pendingNodes({ spec, trusted }: Run): string[] {
  return spec.nodes.filter(({ name, absent }) => !absent && !trusted.includes(name)).map(({ name }) => name);
}

function hostsRunning(run: Run, component: ComponentName): string[] {
  return run.trusted.filter((name) => run.pool.hosts[name]?.components[component]);
}

/** The hosts with a member of the cluster, leavers included. */
function memberHosts(run: Run): string[] {
  const isOurs = (name: string): boolean =>
    run.spec.nodes.some((node) => node.name === name && (node.absent || node.roles.length > 0));
  return hostsRunning(run, "etcd").filter(isOurs);
}

export async function assertServing(run: Run, name: string): Promise<string> {
  await run.pool.withEtcd(name, (etcd) => etcd.quorumRead());
  return name;
}

/** Uses whichever member proves a quorum first. */
export async function withQuorum<T>(
  run: Run,
  use: (etcd: EtcdClient, host: string) => Promise<T>,
  except?: string,
): Promise<T> {
  const candidates = memberHosts(run).filter((name) => name !== except);
  ensure(candidates.length > 0, "no host runs etcd");
  const host = await Promise.any(candidates.map((name) => assertServing(run, name)));
  return run.pool.withEtcd(host, (etcd) => use(etcd, host));
}

/** The voters, and those of them that answer a quorum read right now. */
export async function countVoters(
  run: Run,
): Promise<{ voters: MemberEntry[]; working: MemberEntry[]; silent: string }> {
  const voters = (await withQuorum(run, (etcd) => etcd.members())).filter(({ learner }) => !learner);
  const answers = await Promise.allSettled(
    memberHosts(run).map((name) =>
      run.pool.withEtcd(name, async (etcd) => (await Promise.all([etcd.status(), etcd.quorumRead()]))[0]),
    ),
  );
  const ids = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value.memberId : []));
  const silent = voters.filter(({ id }) => !ids.includes(id)).map(({ name, id }) => name || id);
  return {
    voters,
    working: voters.filter(({ id }) => ids.includes(id)),
    silent: `no answer from ${silent.join(", ")}`,
  };
}

/** A handover costs far less than the election that follows a leader's sudden end. etcd can do it from 3.3. */
export async function handOverLeadership(run: Run, name: string, working: readonly MemberEntry[]): Promise<void> {
  await run.pool.withEtcd(name, async (etcd) => {
    const { leader, memberId, version } = await etcd.status();
    const staying = nodesWith(run, "etcd").map((node) => run.pool.hosts[node]?.etcdData?.memberId);
    const others = working.filter(({ id }) => id !== memberId);
    const heir = others.find(({ id }) => staying.includes(id)) ?? others[0];
    if (!leader || !heir || !atLeast(version, 3, 3)) return;
    run.say(`  moving etcd's leadership from ${name} to ${heir.name}`);
    await etcd.moveLeader(heir.id);
  });
}

/** The backend of a webhook may yet start, but not if its Service is gone. */
function lastingBlock({ spec }: Run, error: unknown): PermanentError | undefined {
  const { webhook, said = "" } = failedWebhookIn(messageOf(error)) ?? {};
  if (!webhook || !lacksService(said) || spec.bypassWebhooks.includes(webhook)) return undefined;
  return new PermanentError(
    describeProblem({ found: `The webhook ${webhook} blocks it: ${said}.`, ...askBypass(spec, [webhook]) }),
  );
}

/** Uses whichever API server is ready first, and tries again until `use` succeeds. */
export function withApi<T>(run: Run, wait: Wait, use: (api: KubeClient, server: string) => Promise<T>): Promise<T> {
  let known: string | undefined;
  return waitFor(run, wait, async () => {
    const servers = hostsRunning(run, "kube-apiserver");
    ensure(servers.length > 0, "no host runs an API server");
    const name =
      known ??
      (await Promise.any(servers.map((one) => run.pool.withApi(one, (api) => api.assertReady().then(() => one)))));
    // An unmet condition says nothing against the server, but a failed call does.
    known = name;
    return run.pool
      .withApi(name, (api) => use(api, name))
      .catch((error: unknown) => {
        if (!(error instanceof NotReadyError)) known = undefined;

        throw lastingBlock(run, error) ?? error;
      });
  });
}
