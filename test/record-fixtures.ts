// scripts/with-tools node test/record-fixtures.ts NAME: keeps what this code stores, in test/fixtures/NAME.
import { existsSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sealBackup } from "../provider/formats/backup-file.ts";
import { writeTree } from "./lab/files.ts";
import { startLab } from "./lab/lab.ts";
import { BACKUP, causeIncident, FIXTURES, identitiesOf } from "./support/formats.ts";
import { Log } from "./support/log.ts";
import { Operator } from "./support/operator.ts";
import { manage } from "./support/outcomes.ts";
import { Cluster } from "./unit/support/cluster.ts";

const folder = join(FIXTURES, process.argv[2]);
if (existsSync(folder)) throw new Error(`${folder} stays as it was released. Give another name.`);

const lab = await startLab("lone");
const operator = new Operator(lab, new Log("record fixtures"));
const identities = await identitiesOf(lab);

function keep(path: string, content: string) {
  const general = identities
    .reduce((text, [placeholder, value]) => text.replaceAll(value, placeholder), content)
    .replaceAll(lab.identity, "id_ed25519")
    .replace(/"by":"[^,]*/, '"by":"root@lab');
  return writeTree(folder, { [path]: general });
}

async function keepHosts(name: string) {
  for (const host of lab.hosts) {
    const own = await host.run("find /var/lib/kubemend -type f ! -name '*lock' ! -name 'etcd.db'");
    const changed = own.match(/(?<=\/files)\/.*/g) ?? [];
    for (const path of [...own.trim().split("\n"), ...changed])
      await keep(join(name, host.name, path), await host.readFile(path));
  }
}

async function keepState(name: string) {
  await operator.pulumi("stack", "export", "--file", "state.json");
  // Pulumi notes where on this machine each resource was declared.
  const withoutPaths = (key: string, value: unknown) =>
    ["sourcePosition", "stackTrace"].includes(key) ? undefined : value;
  const state = JSON.parse(readFileSync(join(operator.folder, "state.json"), "utf8"), withoutPaths);
  await keep(name, JSON.stringify(state, null, 2));
}

try {
  await manage(operator, lab.hosts);
  await keepState("state.json");
  await keepHosts("settled");

  await causeIncident(lab, operator);
  // The run gets as far as the worker's restart, and no further.
  await lab
    .host("w1")
    .writeFile("/usr/local/bin/systemctl", '#!/bin/sh\n[ "$1" != stop ] || sleep 100\nexec /usr/bin/systemctl "$@"\n');
  await lab.host("w1").run("chmod +x /usr/local/bin/systemctl");
  await operator.interruptUp(/w1: .*restart kubelet/);
  await keepHosts("interrupted");
  await keepState("interrupted-state.json");

  // A real backup has megabytes, so this one is of a cluster on paper, with a stand-in for the snapshot.
  const { master1 } = new Cluster({ masters: 1, workers: 0, balancer: false }).observed().hosts;
  const description = {
    createdAt: new Date().toISOString(),
    hosts: { master1: { ...master1, layout: undefined } },
  };
  await writeFile(join(folder, "backup"), sealBackup(BACKUP.passphrase, description, [Buffer.from(BACKUP.snapshot)]));
} finally {
  await lab.stop();
}
