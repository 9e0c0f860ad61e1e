// A plan is some seconds old when a step acts on it, and a cluster that was starting may work by then.
import { etcdListener } from "../../analyze/host/endpoints.ts";
import { newestLedger } from "../../analyze/ledger.ts";
import { listenerAt } from "../../analyze/listeners.ts";
import { sh } from "../../formats/shell.ts";
import { valuesAfter } from "../../formats/text.ts";
import type { MemberState } from "../../model/member.ts";
import { askApiServer } from "../../observe/api-servers.ts";
import { etcdFilesScript, readEtcdFiles } from "../../observe/etcd-files.ts";
import { askMember } from "../../observe/etcd.ts";
import { reasonOf } from "../../observe/retry.ts";
import { socketsOf } from "../../observe/sockets.ts";
import { RepairError } from "../../problem.ts";
import type { Run } from "../run.ts";

function orHalt<T>(what: string, read: Promise<T>): Promise<T> {
  return read.catch((error: unknown) => {
    throw new RepairError(`Whether ${what} works now is not known (${reasonOf(error)}), so it was left alone.`);
  });
}

/** The host's member, if it serves right now. Rejects if that cannot be told. */
export function servingMember({ pool }: Run, node: string): Promise<MemberState | undefined> {
  const look = async (): Promise<MemberState | undefined> => {
    const host = pool.host(node);
    if (!host.components.etcd) return undefined;
    if (!listenerAt(host, (await socketsOf(pool, node)).listeners, etcdListener(host))) return undefined;
    const member = await askMember(pool, node);
    return member.serving ? member : undefined;
  };
  return orHalt(`etcd on ${node}`, look());
}

/** Rejects if that cannot be told. */
export async function isApiServerReady(run: Run, node: string): Promise<boolean> {
  return "nodes" in (await orHalt(`the API server on ${node}`, askApiServer(run.pool, node)));
}

/** Rejects unless the member that is about to lose its data is still what the plan took it for. */
export async function assertAsPlanned(run: Run, node: string): Promise<void> {
  const { observed, spec, pool } = run;
  const seen = observed.hosts[node]?.etcdData;
  if (seen) {
    const folders = { dataDir: seen.directory, walDir: seen.walDirectory };
    const output = await pool.connection(node).run(sh`set +e; ${etcdFilesScript(folders)}`);
    const { etcdData = seen } = readEtcdFiles(valuesAfter("data", output).at(-1) ?? "", folders);
    if (etcdData.memberId !== seen.memberId || etcdData.clusterId !== seen.clusterId)
      throw new RepairError(`${seen.directory} holds other data than when the plan was made, so it was left alone.`);
  }
  const isReplaced = newestLedger(spec, observed.hosts)?.retired.includes(seen?.clusterId ?? "");
  if (observed.members[node]?.serving || isReplaced) return;
  // An emptied member may have founded a cluster of one meanwhile, which changes nothing.
  const members = (await servingMember(run, node))?.members ?? [];
  if (members.length > 1)
    throw new RepairError(`etcd on ${node} was down when the plan was made, but serves now, so it was left alone.`);
}
