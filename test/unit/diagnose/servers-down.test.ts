import { describe, expect, test } from "vitest";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeFindings } from "../../../provider/plan/print.ts";
import { Cluster, edit } from "../support/cluster.ts";
import { API_MANIFEST, K } from "../support/kubeadm-files.ts";
import { stepsOf } from "../support/plans.ts";
import { CALLS } from "../support/workloads.ts";

const COMPLAINT = 'E0104 10:07:20.242665 2651 reconstruct.go:189] "Failed to get Node status"';
const GAVE_UP = "F0104 10:06:22.153326 1 instance.go:232] Error creating leases: context deadline exceeded";
const SILENT = "Kubelet stopped posting node status.";

/** `ended` has the last line of each `node component` without a process. Those in `failing` run, complain and do not work. */
function planWith(cluster, { ended = {}, failing, readiness = SILENT, turnedAway = [] }) {
  const observed = cluster.observed();
  const [hosts, members, chains] = [{ ...observed.hosts }, { ...observed.members }, {}];
  const lines = { ...Object.fromEntries(failing.map((part) => [part, COMPLAINT])), ...ended };
  for (const [part, line] of Object.entries(lines)) {
    const [node, name] = part.split(" ");
    const age = part in ended ? undefined : 600;
    const started = Object.entries(hosts[node].startedAt).filter(([one]) => age || one !== name);
    hosts[node] = { ...hosts[node], startedAt: Object.fromEntries(started) };
    chains[node] = { disks: [], dials: [], traces: { ...chains[node]?.traces, [name]: { age, errors: [line] } } };
    if (name === "etcd")
      members[node] = { ...members[node], serving: false, status: undefined, down: "it is down", activePeers: [] };
  }
  const apiServers = observed.apiServers.filter((node) => !(`${node} kube-apiserver` in lines));
  const nodes = observed.api.nodes.map((one) =>
    `${one.name} kubelet` in lines ? { ...one, ready: false, readiness } : one,
  );
  for (const node of turnedAway) {
    const calls = [{ ...CALLS.endpoint, outcome: "failed", said: "no route to host" }];
    observed.workloads.traffic.value.nodes[node] = { value: { kubeProxy: "runs", calls } };
  }
  const served = apiServers.length > 0 ? { api: { ...observed.api, nodes }, workloads: observed.workloads } : {};
  return cluster.plan({}, { hosts, members, chains, apiServers, api: undefined, workloads: undefined, ...served });
}

const blamedIn = ({ findings }) =>
  findings.filter(({ reason }) => reason === "UnknownFault").map(({ message }) => /^\S+ \S+/.exec(message)[0]);
const startedIn = (plan) =>
  stepsOf(plan, updateHost).flatMap(({ node, restart }) => restart.map(({ name }) => `${node} ${name}`));

const dialling = (node, server) =>
  edit(new Cluster().adopt(), node, `${K}/kubelet.conf`, /https:\/\/[\d.:]+/, `https://${server}`);

describe("a kubelet whose API server is in its back-off", () => {
  const ended = { "master1 kube-apiserver": GAVE_UP };

  test.each([
    ["master1", "10.0.1.1:6443"],
    ["master1", "127.0.0.1:6443"],
    ["master1", "localhost:6443"],
    ["worker1", "10.0.1.1:6443"],
    ["worker1", "master1:6443"],
  ])("is not at fault on %s, where it dials %s, and that server is started", (node, server) => {
    const plan = planWith(dialling(node, server), { ended, failing: [`${node} kubelet`] });
    expect(blamedIn(plan)).toEqual([]);
    expect(plan.refusals).toEqual([]);
    expect(startedIn(plan)).toEqual(["master1 kube-apiserver"]);
  });

  test.each([
    ["master2", "10.0.1.2:6443"],
    ["master1", "10.0.1.100:6443"],
    ["master1", "127.0.0.1:8443"],
    ["worker1", "127.0.0.1:6443"],
  ])("is still at fault on %s, where it dials %s", (node, server) => {
    const plan = planWith(dialling(node, server), { ended, failing: [`${node} kubelet`] });
    expect(blamedIn(plan)).toEqual([`${node}: kubelet`]);
  });

  test("has that server's last error printed once", () => {
    const printed = describeFindings(planWith(new Cluster().adopt(), { ended, failing: ["master1 kubelet"] }));
    expect(printed.match(/Error creating leases/g)).toHaveLength(1);
  });

  test("is still at fault where a balancer has the API server's port on loopback", () => {
    const cluster = dialling("master1", "127.0.0.1:6443");
    edit(cluster, "master1", API_MANIFEST, "- --secure-port", "- --bind-address=10.0.1.1\n    - --secure-port");
    expect(blamedIn(planWith(cluster, { ended, failing: ["master1 kubelet"] }))).toEqual(["master1: kubelet"]);
  });

  test.each([
    ["PLEG is not healthy", ["master1: kubelet"]],
    ["Kubelet never posted node status.", []],
  ])('with a Node that says "%s" leaves %j at fault', (readiness, blamed) => {
    const plan = planWith(new Cluster().adopt(), { ended, failing: ["master1 kubelet"], readiness });
    expect(blamedIn(plan)).toEqual(blamed);
  });
});

test("a kubelet does not hide the error of its own API server", () => {
  const ended = { "master1 kube-apiserver": "Error: something new went wrong" };
  const plan = planWith(new Cluster().adopt(), { ended, failing: ["master1 kubelet"] });
  expect(blamedIn(plan)).toEqual(["master1: kube-apiserver"]);
  expect(describeFindings(plan)).toContain("\n  - so: master1 is not Ready.");
});

test("a kubelet is not at fault while its balancer's host is off", () => {
  const cluster = new Cluster().adopt().powerOff("lb");
  expect(blamedIn(planWith(cluster, { failing: ["worker1 kubelet"], turnedAway: ["worker1"] }))).toEqual([]);
  expect(blamedIn(planWith(cluster, { failing: ["worker1 kubelet"] }))).toEqual(["worker1: kubelet"]);
});

test("an API server is not at fault while its only member has no process, and that is started", () => {
  const failing = ["master2 kube-apiserver"];
  const plan = planWith(new Cluster().adopt(), { ended: { "master2 etcd": "Error: server stopped" }, failing });
  expect(blamedIn(plan)).toEqual([]);
  expect(startedIn(plan)).toContain("master2 etcd");
  expect(blamedIn(planWith(new Cluster().adopt(), { failing }))).toEqual(["master2: kube-apiserver"]);
});

describe("without a quorum", () => {
  const apiServers = [1, 2, 3].map((n) => `master${n} kube-apiserver`);

  test("the member that runs is not at fault, and the others are started", () => {
    const ended = { "master2 etcd": "Error: server stopped", "master3 etcd": "Error: server stopped" };
    const plan = planWith(new Cluster().adopt(), { ended, failing: ["master1 etcd", ...apiServers] });
    expect(blamedIn(plan)).toEqual([]);
    expect(startedIn(plan)).toEqual(expect.arrayContaining(["master2 etcd", "master3 etcd"]));
  });

  test("members that all run have their errors quoted", () => {
    const members = [1, 2, 3].map((n) => `master${n} etcd`);
    const plan = planWith(new Cluster().adopt(), { failing: [...members, ...apiServers] });
    expect(blamedIn(plan)).toEqual(["master1: etcd", "master2: etcd", "master3: etcd"]);
  });
});
