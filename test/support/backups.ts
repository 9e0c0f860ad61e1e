// What scenarios do with scheduled backups, and with objects that come back from them.
import { expect } from "vitest";
import { parse } from "yaml";
import { nameOfData, writeData } from "../lab/data.ts";
import { Host } from "../lab/host.ts";
import { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import { expectData } from "./checks.ts";
import { jsonIn } from "./diagnosis.ts";
import { Operator } from "./operator.ts";
import { expectRefusal, expectSaid } from "./outcomes.ts";

export const BACKUPS = "/var/lib/kubemend/backups";

/** A host's scheduled backups, oldest first. */
export async function backupsOn(host: Host) {
  return (await host.run(`ls -d ${BACKUPS}/*/etcd.db 2>/dev/null || true`)).match(/.+/g) ?? [];
}

/** Waits until the timer has taken a backup that began after this call. */
export async function nextBackup(host: Host) {
  const now = `${BACKUPS}/${(await host.run("date -u +%Y%m%dT%H%M%SZ")).trim()}/etcd.db`;
  const newer = async () => (await backupsOn(host)).findLast((path) => path > now);
  await waitFor(`the timer of ${host.name}`, async () => Boolean(await newer()), { seconds: 150, pause: 1000 });
  return (await newer())!;
}

export const setKey = (operator: Operator, key: string, value: unknown) =>
  operator.edit((config) =>
    value === undefined ? delete config[`kubemend:${key}`] : (config[`kubemend:${key}`] = value),
  );

export const statusOf = async (operator: Operator) => jsonIn(await operator.try.kubemend("status", "--json"));

/** Copies the line for `kubemend:restore` that a refusal prints into the stack, and returns its value. */
export async function takeOffer(operator: Operator, ...fragments: (string | RegExp)[]) {
  const line = /kubemend:restore: (\{.*)/;
  const { output } = await expectRefusal(operator, line, "These backups were found", ...fragments);
  const source = parse(line.exec(output)![1]);
  setKey(operator, "restore", source);
  return source;
}

/** The temporary servers' processes and folders on these hosts. */
export async function temporariesOn(hosts: Host[]) {
  const list = "pgrep -l '^kubemend-' || true; ls -d /var/lib/kubemend/temporary.* 2>/dev/null || true";
  return (await Promise.all(hosts.map((host) => host.run(list)))).join("");
}

/** The schedule is set, and a ConfigMap and a Secret come back from the backup that `status` names. */
export async function scheduleAndBringBack(lab: Lab, operator: Operator, every = "6h") {
  const name = nameOfData(await writeData(lab));
  const since = Date.now();
  setKey(operator, "backups", { every, keep: 2 });
  expect((await operator.up()).output).not.toContain("has failed");
  const isNew = ({ newestBackup }) =>
    Date.parse(newestBackup?.savedAt) > since && !newestBackup.file.includes("/runs/");
  await waitFor("a backup", async () => isNew(await statusOf(operator)), { seconds: 150, pause: 5000 });
  const { host, file } = (await statusOf(operator)).newestBackup;
  await lab.kubectl(["delete", "configmap,secret", name]);

  setKey(operator, "restoreObjects", { host, file, objects: [`cm/default/${name}`, `Secret/default/${name}`] });
  expectSaid(await operator.up(), `made secret/default/${name}`);
  await expectData(lab, name.replace("data-", ""), await lab.liveMaster());
  expect(await temporariesOn(lab.masters)).toBe("");
  setKey(operator, "restoreObjects", undefined);
  await operator.expectSettled();
}
