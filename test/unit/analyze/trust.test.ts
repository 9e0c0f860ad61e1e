import { expect, test } from "vitest";
import { heirToEndpoint } from "../../../provider/analyze/addresses/endpoint.ts";
import { isVouchedFor, unverifiedWorkers } from "../../../provider/analyze/workers.ts";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { emptyLedger } from "../../../provider/formats/ledger.ts";
import { copySoftware } from "../../../provider/operations/host/copy-software.ts";
import { install } from "../../../provider/operations/host/install.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { Cluster } from "../support/cluster.ts";
import { K, KUBELET_FLAGS } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";
import { changesTo, planned, stepsOf } from "../support/plans.ts";

const STORAGE = "10.0.1.50";

function withStorage() {
  const cluster = new Cluster();
  return cluster.write("master1", { "/etc/hosts": `${cluster.read("master1", "/etc/hosts")}${STORAGE} nfs\n` });
}

const LIES = {
  "its --node-ip": (cluster) =>
    cluster.write("worker1", { [KUBELET_FLAGS]: `KUBELET_KUBEADM_ARGS="--node-ip=${STORAGE}"\n` }),
  "its hosts file": (cluster) => cluster.write("worker1", { "/etc/hosts": `${STORAGE} worker1\n` }),
  "its hostname": (cluster) => (cluster.machines.worker1.traits = { hostname: "nfs" }),
  "its Node": (cluster) => (cluster.registered.at(-1).address = STORAGE),
};

test.each(Object.entries(LIES))("a worker that claims another machine's address by %s moves nothing", (_, lie) => {
  const cluster = withStorage();
  lie(cluster);
  const plan = cluster.plan();
  expect(plan.warnings.map(describeProblem).join()).toContain(`set previousAddress: ${STORAGE}`);
  expect(stepsOf(plan, updateHost).filter(({ node }) => node !== "worker1")).toEqual([]);
  expect(stepsOf(plan, saveLedger).flatMap(({ ledger }) => ledger.moves)).toEqual([]);
  expect(planned(cluster, plan, "worker1", KUBELET_FLAGS)).not.toContain(STORAGE);

  const confirmed = cluster.declare("worker1", { previousAddress: STORAGE }).plan();
  expect(planned(cluster, confirmed, "master1", "/etc/hosts")).toContain("10.0.1.21 nfs");
});

test("a worker with etcd's data is believed only if the masters know it as one of them", () => {
  const cluster = new Cluster().declare("master3", { roles: ["worker"] });
  cluster.machines.worker1.data = cluster.machines.master2.data;
  const observed = cluster.observed();
  const claimants = unverifiedWorkers(parseDeclaration({ nodes: cluster.nodes }).spec, observed.hosts, undefined);
  expect(claimants.map((node) => [node.name, isVouchedFor(node, observed)])).toEqual([
    ["master3", true],
    ["worker1", false],
  ]);
});

test.each(["master1", "nfs"])("a worker whose hostname is %s does not get that name on other hosts", (hostname) => {
  const cluster = withStorage().move({ master1: "10.0.2.1" });
  cluster.machines.worker1.traits = { hostname };
  const plan = cluster.plan({ moved: { [STORAGE]: "10.0.2.50" } });
  const hosts = planned(cluster, plan, "master1", "/etc/hosts");
  expect(hosts).toContain("10.0.2.1 master1\n");
  expect(hosts).toContain("10.0.2.50 nfs\n");
});

test("a worker with the leader's hostname and a wrong clock restarts no controller", () => {
  const cluster = new Cluster().adopt();
  cluster.machines = { worker1: cluster.machines.worker1, ...cluster.machines };
  cluster.machines.worker1.traits = { hostname: "master1", clockOffset: 3_600_000 };
  const plan = cluster.plan();
  expect(plan.findings.map(({ node }) => node)).toEqual(["worker1", "worker1"]);
  expect(new Set(plan.stages.flat().flatMap(({ node }) => node ?? []))).toEqual(new Set(["worker1"]));
});

test("a worker whose Node reports the endpoint's address does not make the endpoint pass to a master", () => {
  const cluster = new Cluster();
  cluster.registered.at(-1).address = "10.0.1.100";
  const { spec } = parseDeclaration({ nodes: cluster.nodes });
  const balancesLocally = { ...kubeadm, localBalancer: () => true };
  expect(
    heirToEndpoint(
      spec,
      cluster.observed(),
      emptyLedger(cluster.observed().hosts.master1.cluster),
      balancesLocally,
      [],
    ),
  ).toBeUndefined();
});

test("a new worker is certified for its declared name, not for the hostname that it reports", () => {
  const cluster = new Cluster({ masters: 1 }).add("worker2", "10.0.1.22", ["worker"]);
  const { certificate, key } = leaf(authority("kubernetes"), "/CN=system:node:master1", ["vm1", "10.0.1.1"]);
  cluster.write("master1", {
    [KUBELET_FLAGS]: 'KUBELET_KUBEADM_ARGS="--tls-cert-file=/etc/k.crt --tls-private-key-file=/etc/k.key"\n',
    "/etc/k.crt": certificate,
    "/etc/k.key": key,
  });
  cluster.machines.master1.traits = { hostname: "vm1" };
  cluster.machines.worker2.traits = { hostname: "kubernetes.default" };
  expect(changesTo(cluster.plan(), "worker2", "/etc/k.crt")).toMatchObject([{ names: ["worker2", "10.0.1.22"] }]);
});

test("a new worker gets no CA key, under whatever name its sibling's kubelet has one", () => {
  const cluster = new Cluster({ masters: 1 }).add("worker2", "10.0.1.22", ["worker"]);
  const { key } = authority("kubernetes");
  cluster.write("master1", { [KUBELET_FLAGS]: 'KUBELET_KUBEADM_ARGS="--extra=/etc/spare"\n', "/etc/spare": key });
  const copied = stepsOf(cluster.plan(), install).flatMap(({ copy }) => copy.files.map(({ path }) => path));
  expect(copied).toContain("/etc/kubernetes/pki/ca.crt");
  expect(copied.filter((path) => cluster.read("master1", path).includes(key))).toEqual([]);
});

const HAPROXY_POD = `${K}/manifests/haproxy.yaml`;
const HAPROXY_CONFIG = "/etc/kubekey/haproxy/haproxy.cfg";

function kubeKeyWithHaproxy(workers) {
  const cluster = new Cluster({ workers });
  for (const name of Object.keys(cluster.machines).filter((name) => name !== "lb")) {
    const kubeconfig = cluster.read(name, `${K}/kubelet.conf`).replace(/server: .*/, "server: https://127.0.0.1:6443");
    cluster.write(name, { [`${K}/kubelet.conf`]: kubeconfig, "/usr/local/bin/kube-scripts/initOS.sh": "true\n" });
    const manifest = {
      kind: "Pod",
      metadata: { name: "haproxy" },
      spec: { containers: [{ image: `${name}/haproxy` }] },
    };
    if (name.startsWith("worker"))
      cluster.write(name, { [HAPROXY_CONFIG]: "global\n", [HAPROXY_POD]: JSON.stringify(manifest) });
  }
  return cluster;
}

test.each([1, 2])("a wiped worker of %i may be given its haproxy pod by hand", (workers) => {
  const cluster = kubeKeyWithHaproxy(workers).adopt();
  const [config, pod] = [HAPROXY_CONFIG, HAPROXY_POD].map((path) => cluster.read("worker1", path));
  const refusals = () => cluster.plan().refusals.map(describeProblem);
  const refused = [
    expect.stringContaining(workers > 1 ? "balancerFrom" : `give it ${HAPROXY_CONFIG} and ${HAPROXY_POD}`),
  ];
  cluster.wipe("worker1");
  expect(refusals()).toEqual(refused);
  cluster.write("worker1", { [HAPROXY_CONFIG]: config });
  expect(refusals()).toEqual(refused);
  cluster.write("worker1", { [HAPROXY_POD]: pod });
  expect(refusals()).toEqual([]);
  const copied = stepsOf(cluster.plan(), install).flatMap(({ copy }) => copy.files.map(({ path }) => path));
  expect(copied).toContain("/etc/kubernetes/pki/ca.crt");
  expect(copied).not.toContain(HAPROXY_POD);
});

test("a worker's haproxy pod reaches a new worker only if the stack names it", () => {
  const cluster = kubeKeyWithHaproxy(2);
  cluster.add("worker3", "10.0.1.23", ["worker"]);
  expect(cluster.plan().refusals.map(describeProblem)).toEqual([
    expect.stringMatching(/^worker3: .*balancerFrom: worker1/),
  ]);

  const softwareToCopy = stepsOf(cluster.declare("worker3", { balancerFrom: "worker2" }).plan(), copySoftware);
  expect(softwareToCopy.map(({ software }) => [software.from, software.images])).toEqual([
    ["worker2", ["worker2/haproxy"]],
  ]);

  const demoted = cluster.declare("master3", { roles: ["worker"] }).plan();
  expect(demoted.refusals.map(describeProblem)).toEqual([expect.stringMatching(/^master3: .*balancerFrom/)]);
});
