import { createWriteStream, existsSync, openSync, rmSync } from "node:fs";
import { rename } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { analyze } from "../analyze/analyze.ts";
import { inspect } from "../engine.ts";
import { sealBackup } from "../formats/backup-file.ts";
import { BACKUP_ENDING } from "../formats/backup-places.ts";
import { MEBIBYTE } from "../limits.ts";
import { type BackupDescription, backupPassphrase, observeSnapshot } from "../observe/snapshot.ts";
import { doubtsAbout, noHostAnswers } from "../plan/preflight/unknown.ts";
import { describeRefusals, RepairError } from "../problem.ts";
import { isControlPlaneOrEtcd } from "../spec/spec.ts";
import { print } from "./print.ts";
import { readStack } from "./stack.ts";

export async function backup(stack: string | undefined, output: string | undefined): Promise<number> {
  const { spec, credentials, project } = await readStack(stack);
  const passphrase = backupPassphrase(credentials, project);
  const createdAt = new Date().toISOString();
  const path = resolve(
    output ?? `${stack?.split("/").at(-1) ?? "cluster"}-${createdAt.replace(/[-:]|\.\d+/g, "")}${BACKUP_ENDING}`,
  );
  if (existsSync(path))
    throw new RepairError(`${path} exists already. Choose another name: a backup is never overwritten.`);
  const partial = `${path}.partial`;
  process.on("exit", () => rmSync(partial, { force: true }));

  await inspect({ spec, credentials }, project, async (unchecked, pool) => {
    const cluster = analyze(pool.spec, unchecked);
    const { observed, membership } = cluster;
    const source = membership.members.find(({ state }) => state === "healthy")?.node?.name;
    const hosts = Object.values(observed.hosts).filter(
      ({ name }) =>
        spec.nodes.some((node) => node.name === name && isControlPlaneOrEtcd(node)) ||
        Object.values(observed.keyHolders).flat().includes(name),
    );
    const doubts = source ? [] : [...noHostAnswers(cluster), ...doubtsAbout(cluster)];
    if (doubts.length > 0) throw new RepairError(describeRefusals(doubts));
    if (!source)
      throw new RepairError("no etcd member serves, so there is no snapshot to take. `kubemend status` tells why.");
    if (!hosts.some(({ components }) => components["kube-apiserver"])) throw new RepairError("no master can be read.");
    const description: BackupDescription = {
      createdAt,
      hosts: Object.fromEntries(hosts.map((host) => [host.name, { ...host, layout: undefined }])),
    };
    await pool.withEtcd(source, (etcd) =>
      pipeline(
        sealBackup(passphrase, description, etcd.snapshot()),
        createWriteStream(partial, { fd: openSync(partial, "w", 0o600), flush: true }),
      ),
    );
    // Read back the way a restore would.
    const { fault, bytes } = await observeSnapshot(pool, { file: partial });
    if (fault) throw new RepairError(`the backup failed its check: ${fault}.`);
    await rename(partial, path);
    const names = hosts.map(({ name }) => name).join(", ");
    print(
      `Saved and verified ${path}: a snapshot of ${(bytes / MEBIBYTE).toFixed(1)} MiB, with the PKI and settings of ${names}.`,
    );
  });
  return 0;
}
