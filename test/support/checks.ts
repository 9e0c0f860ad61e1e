// Judges a cluster with kubectl and etcdctl alone, never with the product's own proof.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { isIPv6 } from "node:net";
import { dnsAddressOf } from "../lab/addons.ts";
import { nameOfData } from "../lab/data.ts";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { SHELL_IMAGE } from "../lab/system.ts";
import { waitFor } from "../lab/wait.ts";

export { BUILT_IN_DATA, writeData } from "../lab/data.ts";
export { fingerprint } from "./fingerprint.ts";
export { expectNoneLost, writeLoad } from "./load.ts";

/** Host names. What is left out is as the lab's kind was built; with stacked etcd, members and masters go together. */
export interface Expected {
  members?: string[];
  masters?: string[];
  nodes?: string[];
  /** Nodes that were deleted on purpose and made again, and so have lost their labels. */
  recreated?: string[];
}

// Statuses trail behind the facts: a Node is marked Ready some seconds after it works.
const eventually = <T>(what: string, check: () => Promise<T>) => waitFor(what, check, { seconds: 60, pause: 500 });

const get = async (lab: Lab, on: Host, ...args: string[]) =>
  JSON.parse(await lab.kubectl(["get", ...args, "-o=json", "--request-timeout=10s"], { on }));

// Ids do not fit into a JavaScript number.
const etcd = async (lab: Lab, on: Host, ...args: string[]) =>
  JSON.parse((await lab.etcdctl([...args, "-w=json"], { on })).replace(/:(\d{16,})/g, ':"$1"'));

function expectedHosts(lab: Lab, expected: Expected) {
  const built = (test) => lab.kind.hosts.filter(test).map((plan) => plan.name);
  const stacked = lab.kind.hosts.every((plan) => plan.master === plan.member);
  const members = expected.members ?? (stacked ? expected.masters : undefined) ?? built((plan) => plan.member);
  const masters = expected.masters ?? (stacked ? members : built((plan) => plan.master));
  const nodes = expected.nodes ?? [...new Set([...masters, ...built((plan) => !plan.master && !plan.plain)])];
  return [members, masters, nodes].map((names) => names.map((name) => lab.host(name)));
}

/** Just these hosts are members, all of them voters at their present address, and they hold the same data. */
export async function expectMembers(lab: Lab, hosts: Host[]) {
  const wanted = hosts
    .map((host) => `https://${isIPv6(host.address) ? `[${host.address}]` : host.address}:2380`)
    .sort();
  const headers = [];
  for (const host of hosts) {
    headers.push((await etcd(lab, host, "get", "health")).header);
    const { members } = await etcd(lab, host, "member", "list");
    assert.deepEqual(members.flatMap((member) => member.peerURLs).sort(), wanted, `peer URLs known to ${host.name}`);
    assert.ok(!members.some((member) => member.isLearner), "a member is still a learner");
  }
  assert.equal(new Set(headers.map((header) => header.cluster_id)).size, 1, "the members' cluster ids differ");

  const hashAt = `--rev=${headers[0].revision}`;
  const hashes = await Promise.all(hosts.map((host) => etcd(lab, host, "endpoint", "hashkv", hashAt)));
  assert.equal(new Set(hashes.map(([{ HashKV }]) => HashKV.hash)).size, 1, "the members' data differs");
}

async function expectNodes(lab: Lab, on: Host, hosts: Host[]) {
  const found = (await get(lab, on, "nodes")).items.map(({ metadata, status }) => [
    metadata.name,
    status.addresses.find(({ type }) => type === "InternalIP").address,
    status.conditions.find(({ type }) => type === "Ready").status,
  ]);
  assert.deepEqual(found.sort(), hosts.map((host) => [lab.nodeName(host), host.address, "True"]).sort());
}

/** Reads back through one API server what `writeData` stored. Nodes that joined later have no label. */
export async function expectData(lab: Lab, token: string, on: Host, recreated: string[] = []) {
  const name = nameOfData(token);
  const [configMap, secret] = (await get(lab, on, "configmap,secret", name)).items;
  assert.equal(configMap.data.token, token);
  assert.equal(atob(secret.data.token), token);
  for (const { metadata } of (await get(lab, on, "nodes")).items) {
    if (recreated.includes(metadata.name) || !lab.kind.hosts.some((plan) => (plan.node ?? plan.name) === metadata.name))
      continue;
    assert.equal(metadata.labels[name], token, `Node ${metadata.name} has lost its label`);
  }
}

/** Has a new pod scheduled, on a worker if there is one, and waits until it runs. It prints its name. */
export async function runNewPod(lab: Lab, nodeName?: string) {
  const name = `probe-${randomBytes(4).toString("hex")}`;
  const hasWorker = lab.nodes.some((node) => !lab.masters.includes(node));
  const spec = {
    nodeName,
    containers: [
      {
        name: "probe",
        image: SHELL_IMAGE,
        command: ["sh", "-c", `echo ${name}; exec busybox httpd -f -p 8080 -h /etc`],
      },
    ],
    terminationGracePeriodSeconds: 0,
    tolerations: hasWorker ? [] : [{ operator: "Exists", effect: "NoSchedule" }],
  };
  const input = JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
  const apply = ["apply", "--validate=false", "--request-timeout=10s", "-f", "-"];
  await waitFor("the API to accept a pod", () => lab.kubectl(apply, { input }));
  const running = ["wait", `pod/${name}`, "--for=jsonpath={.status.phase}=Running", "--timeout=10s"];
  await waitFor(`pod ${name} to run`, () => lab.kubectl(running), { seconds: 120 });
  return name;
}

/** A pod resolves a Service's name, and reaches a pod on another node: one of CoreDNS's, or else a second of ours. */
async function expectTraffic(lab: Lab, on: Host, pod: string, nodes: Host[]) {
  const inPod = (...args: string[]) =>
    lab.kubectl(["exec", pod, "--", "busybox", "timeout", "3", "busybox", ...args], { on });
  if (await dnsAddressOf(nodes[0])) {
    const { clusterIP } = (await get(lab, on, "service", "kubernetes")).spec;
    const lookUp = () => inPod("nslookup", "kubernetes.default.svc.cluster.local");
    await eventually(`${pod} to resolve a name`, async () => (await lookUp()).includes(`Address: ${clusterIP}`));
  }
  const { nodeName } = (await get(lab, on, "pod", pod)).spec;
  const others = nodes.map((host) => lab.nodeName(host)).filter((name) => name !== nodeName);
  if (others.length === 0) return [];
  // Asked each time, since a pod may be on its way out.
  const findDns = async () =>
    (await get(lab, on, "pods", "-n=kube-system", "-l=k8s-app=kube-dns")).items.find(
      ({ spec, status }) => others.includes(spec.nodeName) && status.containerStatuses?.[0].ready,
    );
  const made: string[] = [];
  await eventually(`${pod} to reach a pod on another node`, async () => {
    const dns = made.length === 0 && (await findDns());
    if (!dns && made.length === 0) made.push(await runNewPod(lab, others[0]));
    const { podIP } = (dns || (await get(lab, on, "pod", made[0]))).status;
    await inPod("wget", "-qO-", `http://${isIPv6(podIP) ? `[${podIP}]` : podIP}:8080/${dns ? "health" : "hostname"}`);
  });
  return made;
}

export async function expectWorking(lab: Lab, data: string, expected: Expected = {}) {
  const [members, masters, nodes] = expectedHosts(lab, expected);
  const [on] = masters;
  await eventually("the expected etcd members", () => expectMembers(lab, members));
  for (const master of masters) {
    await eventually(`the API server of ${master.name}`, () => lab.expectApiServerReady(master));
    await expectData(lab, data, master, expected.recreated);
    const readyz = ["get", "--raw=/readyz", "--request-timeout=3s"];
    await eventually(`the endpoint that ${master.name} names`, () => lab.kubectlThroughEndpoint(readyz, master));
  }
  await eventually("the expected Nodes", () => expectNodes(lab, on, nodes));

  const pod = await runNewPod(lab);
  await eventually(`the log of ${pod}`, async () => assert.equal(await lab.kubectl(["logs", pod], { on }), `${pod}\n`));
  const more = await expectTraffic(lab, on, pod, nodes);
  // A pod without a controller would stand in the way of a later drain.
  await lab.kubectl(["delete", "pod", pod, ...more, "--wait=false"], { on });
}
