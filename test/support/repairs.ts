// The incidents that every distribution has to come through, for any kind of the lab.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { BUILT_IN_DATA, writeData } from "../lab/data.ts";
import type { Lab } from "../lab/lab.ts";
import { ageCertificates } from "./ageing.ts";
import { expectWorking } from "./checks.ts";
import { inNextSubnet, moveEveryHost } from "./incidents.ts";
import { memberIds } from "./inspect.ts";
import { startWorkload } from "./live-move.ts";
import type { Operator } from "./operator.ts";
import { expectRepair, expectSaid } from "./outcomes.ts";
import { apply, webhookFor } from "./webhook.ts";

export const QUOTA = 16 * 2 ** 20;

/** Where the kinds keep certificates. */
export const CERTIFIED =
  "/etc/{kubernetes,kubeasz,ssl/etcd,rancher} /var/lib/kubelet/pki /root/.kube /var/lib/rancher/rke2/{server/{tls,cred},agent/*.crt}";

/** Cuts the power, and boots with expired certificates, or with expired CAs. */
export async function expire(lab: Lab, ofAuthorities: boolean) {
  const [master] = lab.masters;
  await lab.powerOffAll();
  await ageCertificates(master, lab.hosts, CERTIFIED, -3, { ofAuthorities });
  await lab.powerOnAll();
}

/** Overwrites one key until etcd's history has filled the quota. */
export async function fillEtcd(lab: Lab) {
  const on = await lab.liveMember();
  const overwrite = async () => {
    for (let count = 0; count < 60; count++) await lab.etcdctl(["put", "filler"], { on, input: "x".repeat(1_000_000) });
  };
  await expect(overwrite()).rejects.toThrow("database space exceeded");
}

export async function expectEtcdHasRoom(lab: Lab) {
  expect(await lab.etcdctl(["alarm", "list"])).toBe("");
  expect(await lab.etcdctl(["get", "filler", "--print-value-only"])).toHaveLength(1_000_001);
}

/** etcd is full, and a webhook without a backend refuses every pod. One `up` mends both. */
export async function repairFullEtcdAndWebhook(lab: Lab, operator: Operator, ...alsoSaid: string[]) {
  const policy = webhookFor("policy", "Validating", ["pods"]);
  await apply(lab, policy);
  await fillEtcd(lab);
  operator.edit((config) => (config["kubemend:bypassWebhooks"] = "policy.example.test"));
  const said = ["etcd's database has reached its quota", "policy.example.test stays bypassed", ...alsoSaid];
  expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), ...said);
  await expectEtcdHasRoom(lab);
  await lab.kubectl(["delete", policy.kind, "policy"]);
  await lab.etcdctl(["del", "filler"]);
  operator.edit((config) => delete config["kubemend:bypassWebhooks"]);
}

/** Declares each host of the lab that the stack has, and leaves the endpoint to follow. */
export function declareWhereTheyAre(lab: Lab, operator: Operator) {
  for (const host of lab.hosts) operator.declare(host);
}

export async function moveAndRollBack(lab: Lab, operator: Operator) {
  const places =
    "/etc/{hosts,etcd.env,kubernetes,kubekey,kubeasz,kube-lb/conf,nginx,ssl/etcd,systemd/system} /root/.kube/config";
  const list = `{ find ${places} -type f 2>/dev/null || true; } | sort | xargs sha256sum`;
  const settings = () => Promise.all(lab.hosts.map((host) => host.run(list)));
  const before = await settings();
  const old = await moveEveryHost(lab);
  declareWhereTheyAre(lab, operator);
  await operator.up();
  expect(await settings()).not.toEqual(before);
  const later = await writeData(lab);

  await lab.powerOffAll();
  await lab.powerOnAll(old);
  declareWhereTheyAre(lab, operator);
  await operator.kubemend("rollback", "--yes");
  expect(await settings()).toEqual(before);
  await expectWorking(lab, later);
}

/** No container of a workload restarts, no member is replaced, and at every moment some API server is ready. */
export async function moveLive(lab: Lab, operator: Operator) {
  const workload = await startWorkload(lab);
  const [containers, members] = [await workload(), await memberIds(lab)];
  for (const host of lab.hosts) await host.addAddress(inNextSubnet(host.address));
  for (const host of lab.hosts) operator.declare(host, { address: inNextSubnet(host.address) });

  const urls = lab.masters.flatMap(({ address }) => [address, inNextSubnet(address)]).map((at) => `https://${at}:6443`);
  // kubeasz admits no anonymous request.
  const { adminHost = lab.masters[0].name, adminKubeconfig } = lab.kind.layout;
  const kubectl = `kubectl --kubeconfig=${lab.host(adminHost).root}${adminKubeconfig} --tls-server-name=kubernetes --request-timeout=3s`;
  const ask = `for url in ${urls.join(" ")}; do ! ${kubectl} --server=$url get --raw=/readyz || exit 0; done; exit 1`;
  const repair = operator.up();
  const answers: number[] = [];
  const ended = repair.then(
    () => true,
    () => true,
  );
  while (!(await Promise.race([ended, sleep(1000)]))) answers.push((await lab.inside(["sh", "-c", ask])).code);
  await repair;

  expect(answers.length).toBeGreaterThan(10);
  expect.soft(answers.filter((code) => code !== 0)).toEqual([]);
  expect(await workload()).toEqual(containers);

  // Open connections still start at the old addresses, so those go with a boot, as the preview says.
  await moveEveryHost(lab);
  // A Node is still Ready from before the boot while its kubelet backs off, and has not started kube-proxy.
  await lab.waitUntilWorking();
  await expectWorking(lab, BUILT_IN_DATA);
  await operator.expectSettled();
  expect(await memberIds(lab)).toEqual(members);
}
