import { newestLedger } from "../../analyze/ledger.ts";
import type { Connection } from "../../clients/ssh.ts";
import { DamagedData } from "../../formats/damaged-data.ts";
import { compactAt, readRevision } from "../../formats/revision.ts";
import { sh } from "../../formats/shell.ts";
import { databaseOf, databaseOn } from "../../observe/stored-state.ts";
import type { Run } from "../run.ts";

// How far the new revision lies beyond the newest that is known. It covers the writes that only a log or a lost member held.
const MARGIN = 1_000_000_000;

/** Nothing, if the member has no data or its data is damaged. */
async function revisionOf({ observed, pool }: Run, node: string): Promise<number | undefined> {
  const answered = observed.members[node]?.status?.revision;
  const data = pool.hosts[node]?.etcdData;
  if (answered !== undefined || !data) return answered;
  try {
    return await readRevision(databaseOn(pool.connection(node), databaseOf(data)));
  } catch (error) {
    if (error instanceof DamagedData) return undefined;
    throw error;
  }
}

/**
 * The newest revision that a client can have seen, to within the margin. Ask before any data is set aside.
 * Where no data of the present cluster is left to tell, the time in microseconds stands in: no etcd writes that fast.
 */
export async function revisionSeen(run: Run): Promise<number> {
  const { observed, spec } = run;
  // The run's own ledger already counts the present cluster as retired.
  const ledger = newestLedger(spec, observed.hosts);
  const nodes = run.trusted.filter((node) => observed.members[node] ?? observed.hosts[node]?.etcdData);
  const revisions = await Promise.all(nodes.map((node) => revisionOf(run, node)));
  const isTold = nodes.some(
    (node, at) => revisions[at] && !ledger?.retired.includes(observed.hosts[node]?.etcdData?.clusterId ?? ""),
  );
  const earlier = (ledger?.retired.length ?? 0) + (ledger?.restores.length ?? 0);
  return Math.max(isTold ? 0 : Date.now() * 1000 + earlier * MARGIN, ...revisions.map((revision) => revision ?? 0));
}

/**
 * Turns `path`, a copy of a database or of a snapshot, into a snapshot whose revision lies far beyond both its own and
 * `seen`, and returns that revision. etcd's tools can do so only from 3.4.27 and 3.5.10, and RKE2 has none of them.
 */
export async function raiseRevision(connection: Connection, path: string, seen: number): Promise<number> {
  const database = databaseOn(connection, path);
  const revision = Math.max(seen, await readRevision(database)) + MARGIN;
  const { patches, length } = await compactAt(database, revision);
  const writes = patches.map(
    ({ offset, bytes }) =>
      sh`echo ${bytes.toString("base64")} | base64 -d | dd of=${path} oflag=seek_bytes seek=${offset} conv=notrunc status=none`,
  );
  const script = sh`
    truncate -s ${length} ${path}
    ${writes}
    hash=$(sha256sum <${path})
    for byte in $(echo "$hash" | cut -c-64 | fold -w2); do printf "\\$(printf %o 0x$byte)"; done >>${path}
    sync ${path}`;
  await connection.run(script, { slow: true });
  return revision;
}
