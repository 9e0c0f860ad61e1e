import { readdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DISTROS } from "../../../provider/distros/index.ts";
import { openSnapshot } from "../../../provider/observe/snapshot.ts";
import { BACKUP, FIXTURES } from "../../support/formats.ts";

test.each(readdirSync(FIXTURES))("the backup file of %s opens whole", async (release) => {
  const pool = {
    distros: DISTROS,
    project: join(FIXTURES, release),
    credentials: { backupPassphrase: BACKUP.passphrase },
  };
  const { chunks, hosts } = await openSnapshot(pool, { file: "backup" });
  expect(await text(chunks)).toBe(BACKUP.snapshot);
  expect(hosts).toMatchObject([
    { name: "master1", distro: "kubeadm", components: { etcd: { dataDir: "/var/lib/etcd" } } },
  ]);
  expect(hosts[0].files["/etc/kubernetes/pki/ca.key"].content).toContain("PRIVATE KEY");
});
