// What a release left in Pulumi's state and on the hosts of a `lone` cluster, as kept in test/fixtures.
import { X509Certificate } from "node:crypto";
import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import type { Operator } from "./operator.ts";

export const FIXTURES = join(import.meta.dirname, "../fixtures");
export const BACKUP = { passphrase: "only for the fixture", snapshot: "a stand-in for a snapshot" };
export const [STORAGE, REGISTRY] = ["198.18.3.50", "198.18.3.60"];

/** Every build of the lab has its own CA and host keys, so fixtures hold these placeholders for them. */
export async function identitiesOf(lab: Lab): Promise<[placeholder: string, value: string][]> {
  const ca = new X509Certificate(await lab.host("m1").readFile("/etc/kubernetes/pki/ca.crt"));
  return [
    ["@CA@", ca.fingerprint256],
    ...lab.hosts.map((host): [string, string] => [`@KEY-${host.name}@`, host.hostKey()]),
  ];
}

export async function readFixture(lab: Lab, path: string) {
  const identities = await identitiesOf(lab);
  return identities.reduce(
    (text, [placeholder, value]) => text.replaceAll(placeholder, value),
    readFileSync(path, "utf8"),
  );
}

/** Replaces all that kubemend keeps on the hosts, and the files that it had changed, with those in a fixture's folder. */
export async function plant(lab: Lab, folder: string) {
  for (const host of lab.hosts) {
    await host.run("rm -rf /var/lib/kubemend");
    for (const path of globSync("**", { cwd: join(folder, host.name) })) {
      const file = join(folder, host.name, path);
      if (statSync(file).isFile()) await host.writeFile(`/${path}`, await readFixture(lab, file));
    }
  }
}

/** The worker moves, and two machines that the hosts name swap their addresses: what must not be applied twice. */
export async function causeIncident(lab: Lab, operator: Operator) {
  for (const host of lab.hosts)
    await host.run(`printf '%s storage\\n%s registry\\n' ${STORAGE} ${REGISTRY} >>/etc/hosts`);
  await lab.host("w1").reboot("198.18.3.31");
  operator.declare("w1");
  operator.edit((config) => (config["kubemend:moved"] = { [STORAGE]: REGISTRY, [REGISTRY]: STORAGE }));
}
