import { resolve } from "node:path";
import { poolFor } from "../../engine.ts";
import { isBackupFile } from "../../formats/backup-file.ts";
import type { Access, HostPool } from "../../observe/host-pool.ts";
import { reasonOf } from "../../observe/retry.ts";
import { indexSnapshot } from "../../observe/snapshot.ts";
import { describeProblem, RepairError } from "../../problem.ts";
import { parseDeclaration } from "../../spec/parse.ts";
import { projectAround } from "../../spec/project.ts";
import { describeSource, isControlPlaneOrEtcd, type RestoreSpec } from "../../spec/spec.ts";
import { print } from "../print.ts";
import { readStack } from "../stack.ts";
import { authorityKeys, describeBackup } from "./describe.ts";
import { checkFolder, extractBackup } from "./extract.ts";

export interface InspectOptions {
  readonly stack?: string;
  readonly host?: string;
  readonly run?: string;
  readonly extract?: string;
}

/** A file on this machine needs no project, unless its passphrase is in the stack. */
async function accessFor({ file = "", host, run }: RestoreSpec, stack: string | undefined): Promise<Access> {
  const mayBeInStack = async (): Promise<boolean> =>
    projectAround(process.cwd()) !== undefined &&
    !process.env.KUBEMEND_BACKUP_PASSPHRASE &&
    (await isBackupFile(file).catch(() => false));
  if (stack || host || run || (await mayBeInStack())) return readStack(stack);
  return { ...parseDeclaration({}), project: process.cwd() };
}

/** The hosts are not read, so that the backup of any cluster can be looked at. */
async function logIn(pool: HostPool, { host, run }: RestoreSpec): Promise<void> {
  const nodes = pool.spec.nodes.filter((node) => (run ? isControlPlaneOrEtcd(node) : node.name === host));
  if (host && nodes.length === 0) throw new RepairError(`the stack has no node ${host}`);
  await Promise.all(nodes.map((node) => pool.attempt(node, async () => run && (await pool.read(node.name)))));
  const { problem } = pool.noAccess[host ?? ""] ?? {};
  if (problem) throw new RepairError(describeProblem(problem));
}

export async function inspectBackup(
  file: string | undefined,
  { stack, host, run, extract }: InspectOptions,
): Promise<number> {
  if (Boolean(file) === Boolean(run)) throw new RepairError("inspect needs either a file or --run ID.");
  const source = { file: file && !host ? resolve(file) : file, host, run };
  if (extract) checkFolder(extract);
  const { project, ...declaration } = await accessFor(source, stack);
  const pool = poolFor({ ...declaration, credentials: { ...declaration.credentials, token: undefined } }, project);
  try {
    await logIn(pool, source);
    const snapshot = await indexSnapshot(pool, source);
    const keys = authorityKeys(snapshot);
    const { values, written } = extract
      ? await extractBackup(pool, source, snapshot, keys, extract)
      : { values: await snapshot.valuesOf(keys), written: "" };
    print([describeBackup(snapshot, [...values.values()]), written].filter(Boolean).join("\n\n"));
    return 0;
  } catch (error) {
    throw new RepairError(`${describeSource(source)}: ${reasonOf(error)}.`);
  } finally {
    pool.close();
  }
}
