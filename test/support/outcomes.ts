// What scenarios expect of the operator's commands, and of the hosts afterwards.
import { expect } from "vitest";
import { waitFor } from "../lab/wait.ts";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { type Expected, expectWorking, fingerprint } from "./checks.ts";
import type { Operator } from "./operator.ts";

type Fragment = string | RegExp;

export const MASTER = { roles: ["etcd", "control-plane"] };
export const WORKER = { roles: ["worker"] };

/** A line about one node, in the form `node: …fragment`. */
export const about = (node: string, fragment: string) => new RegExp(`\\b${node}\\b[\\w, ]*: .*${fragment}`);

/** Pulumi's line for a resource that is replaced. */
export const replacementOf = (type: string, node: string) => new RegExp(`${type}\\b.*\\b${node}\\b.*\\breplace`);
export const ANY_REPLACEMENT = /\+-.*\breplace/;

/** Soft, so that one run of a long scenario shows more than a wrong word. */
export function expectSaid({ output }: { output: string }, ...fragments: Fragment[]) {
  for (const fragment of fragments) expect.soft(output).toMatch(fragment);
}

export function expectFailure(result: { code: number | null; output: string }, ...fragments: Fragment[]) {
  expect(result.code, result.output).not.toBe(0);
  expectSaid(result, ...fragments);
  expect(result.output, "a stack trace").not.toMatch(/^\s+at .*:\d+:\d+\)?$/m);
}

export async function expectRefusal(operator: Operator, ...fragments: Fragment[]) {
  const result = await operator.try.preview();
  expectFailure(result, ...fragments);
  return result;
}

/** Expects a refusal that asks for consent, and copies the line that it prints into the stack. */
export async function acceptDataLoss(operator: Operator, ...fragments: Fragment[]) {
  const line = /kubemend:acceptDataLoss: (\S+)/;
  const { output } = await expectRefusal(operator, line, ...fragments);
  operator.edit((config) => (config["kubemend:acceptDataLoss"] = line.exec(output)![1]));
}

/** Gives a cluster a stack that has been up. */
export async function manage(operator: Operator, hosts: Host[]) {
  await operator.adopt(hosts);
  await operator.up();
}

export function markAbsent(operator: Operator, ...names: string[]) {
  operator.edit(({ "kubemend:nodes": nodes }) => names.forEach((name) => (nodes[name].state = "absent")));
}

/** One `up` leaves a working cluster and an empty preview. Returns what it printed. */
export async function expectRepair(lab: Lab, operator: Operator, data: string, expected?: Expected) {
  const result = await operator.up();
  await expectWorking(lab, data, expected);
  await operator.expectSettled();
  return result;
}

/** `except` names what may differ, such as the processes of a broken cluster, which restart by themselves. */
export async function expectUntouched(
  hosts: Host[],
  action: () => Promise<unknown>,
  { except }: { except?: "processes" | "kubemend" } = {},
) {
  const describe = async (host: Host) => ({
    host: host.name,
    ...(await fingerprint(host)),
    ...(except && { [except]: undefined }),
  });
  const before = await Promise.all(hosts.map(describe));
  await action();
  expect(await Promise.all(hosts.map(describe))).toEqual(before);
}

/** Every running host resolves every name to where that host is now. */
export async function expectHostsFiles(lab: Lab) {
  const wanted = lab.hosts.map(({ address, name }) => `${address} ${name}`).sort();
  for (const host of lab.hosts.filter(({ isOn }) => isOn)) {
    const entries = (await host.readFile("/etc/hosts")).match(/^198\.18\..*/gm)?.map((one) => one.replace(/\s+/g, " "));
    expect(entries?.sort(), `/etc/hosts on ${host.name}`).toEqual(wanted);
  }
}

export async function expectBackends(lab: Lab, masters: string[]) {
  const configuration = await lab.host("lb").readFile("/etc/haproxy/haproxy.cfg");
  const servers = [...configuration.matchAll(/^\s*server (\S+ \S+)/gm)].map(([, server]) => server);
  expect(servers.sort()).toEqual(masters.map((name) => `${name} ${lab.host(name).address}:6443`).sort());
}

/** No stored configuration in the API names any of these addresses. */
export async function expectForgotten(lab: Lab, addresses: string[]) {
  const expectNoneIn = async (kind: string) => {
    // A Node may be named after the address that it once had.
    const stored = (await lab.kubectl(["get", kind, "--all-namespaces", "-o=json"])).replace(/"nodeName": .*/g, "");
    expect(stored.match(/198\.18\.\d+\.\d+/g)!.filter((address) => addresses.includes(address))).toEqual([]);
  };
  await expectNoneIn("configmaps");
  // An API server's entry there outlives it by its 15 s lease and a round of reconciling.
  await waitFor("the Endpoints to lose the old addresses", () => expectNoneIn("endpoints"), { seconds: 40 });
}
