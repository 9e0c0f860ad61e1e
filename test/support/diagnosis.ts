// What `check`, `status` and the preview say of a cluster.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Lab } from "../lab/lab.ts";
import { expectCauses } from "./faults.ts";
import type { Operator } from "./operator.ts";
import { expectSaid } from "./outcomes.ts";

export const jsonIn = ({ output }: { output: string }) => JSON.parse(/^\{[^]*^\}/m.exec(output)?.[0] ?? output);

const reasonsOf = (list) => [...new Set(list.map(({ reason, node }) => `${reason} ${node ?? ""}`.trim()))].sort();

export const causesIn = (summary) => reasonsOf(summary.faults.filter(({ explainedBy }) => !explainedBy));

/** The machine that the lab runs on decides the first two, and whether an earlier repair has left a snapshot the third. */
export const risksIn = (summary) =>
  reasonsOf(summary.risks.filter(({ reason }) => !["DiskFilling", "SlowSyncs", "NoBackup"].includes(reason)));

/** Every private key, key for encryption and token of the hosts, in pieces that a copy in any form would hold. */
async function secretsOf(lab: Lab) {
  const search = `
    places=$(ls -d /etc/{kubernetes,etcd,ssl/etcd,rancher,origin} /var/lib/kubelet/pki /var/lib/rancher/rke2/{server/{tls,cred,*token},agent/*.key} 2>/dev/null || true)
    [ -n "$places" ] || exit 0
    for file in $(grep -rl 'PRIVATE KEY' $places || true); do sed -n '/BEGIN RSA PRIVATE\\|BEGIN PRIVATE/{n;n;n;n;n;n;n;n;p};/BEGIN EC PRIVATE/{n;p}' $file; done
    grep -rhoP '(client-key-data: .{900}|secret"?: ?"?|token: )\\K[^\\s"]{12,60}' $places || true`;
  const found = await Promise.all(lab.hosts.filter(({ isOn }) => isOn).map((host) => host.run(search)));
  return found.join("\n").match(/^[\w+/=:.-]{12,}$/gm) ?? [];
}

/** `check` names these causes, and so does a file that it saves, which holds no secret. Returns what it found. */
export async function expectChecked(lab: Lab, operator: Operator, causes: string[], hosts = lab.hosts) {
  const result = await operator.check(hosts, "--json", "--save", "seen.json");
  const live = jsonIn(result);
  expect.soft(causesIn(live), result.output).toEqual(causes.toSorted());
  expect.soft(result.code, result.output).toBe(causes.length > 0 ? 1 : 0);

  const loaded = jsonIn(await operator.try.kubemend("check", "--load", "seen.json", "--json"));
  expect.soft([causesIn(loaded), risksIn(loaded), loaded.health]).toEqual([causesIn(live), risksIn(live), live.health]);
  const saved = readFileSync(join(operator.folder, "seen.json"), "utf8");
  const embedded = saved
    .match(/(?<=-data: |base64\\":\\")[\w+/=]+/g)!
    .map((data) => Buffer.from(data, "base64").toString());
  const whole = [saved, ...embedded].join();
  const secrets = await secretsOf(lab);
  expect(secrets).not.toEqual([]);
  expect.soft(["PRIVATE KEY", ...secrets].filter((secret) => whole.includes(secret))).toEqual([]);
  return live;
}

/** All three name the same causes, in the same words. Returns the preview. */
export async function expectNamed(lab: Lab, operator: Operator, causes: string[], ...fragments: (string | RegExp)[]) {
  const { faults } = await expectChecked(lab, operator, causes);
  expectSaid({ output: faults.map(({ message }) => message).join("\n") }, ...fragments);
  await expectCauses(operator, causes, ...fragments);
  const preview = await operator.try.preview();
  expectSaid(preview, ...fragments);
  expect(preview.output).not.toContain("is healthy");
  return preview;
}
