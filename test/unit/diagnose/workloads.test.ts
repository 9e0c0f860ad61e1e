import { describe, expect, test } from "vitest";
import { faultsAmong } from "../../../provider/diagnose/finding.ts";
import { describeFindings } from "../../../provider/plan/print.ts";
import { healthOf } from "../../../provider/plan/result.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";
import { faultsOf, operationsOf } from "../support/plans.ts";
import { DNS } from "../support/workloads.ts";

const NODES = ["master1", "master2", "master3", "worker1"];

/** The plan for a healthy cluster in which `change` has been made to what the nodes and the API show. */
function planWith(change, { settings = {}, cluster = new Cluster().adopt(), observed = {} } = {}) {
  const workloads = structuredClone(cluster.observed().workloads);
  const { nodes } = workloads.traffic.value;
  const fail = (to, names, more = {}) => {
    for (const name of names) {
      const calls = nodes[name].value.calls.map((call) =>
        call.to === to ? { ...call, outcome: "failed", said: "no reply, twice", ...more } : call,
      );
      nodes[name] = { value: { ...nodes[name].value, calls } };
    }
  };
  const proxies = (kubeProxy, names = NODES) =>
    names.forEach((name) => (nodes[name] = { value: { ...nodes[name].value, kubeProxy } }));
  change({ workloads, fail, proxies, traffic: workloads.traffic.value, admission: workloads.admission.value });
  return cluster.plan(settings, { ...observed, workloads });
}

const causesOf = (plan) => faultsAmong(plan.findings).map(({ reason }) => reason);
const namesOf = (plan) => operationsOf(plan).map(({ name }) => name);
const uncheckedOf = (plan) => plan.unchecked.map(describeProblem).join("\n");

test("a cluster in which everything answers is healthy, with nothing unchecked", () => {
  const plan = planWith(() => {});
  expect([healthOf(plan), plan.unchecked, plan.risks, plan.stages]).toEqual(["healthy", [], [], []]);
});

describe("traffic", () => {
  test.each([
    ["endpoint", "EndpointUnreachable"],
    ["service", "ServiceUnreachable"],
    ["dns", "DnsFails"],
    ["pod", "PodUnreachable"],
  ])("a failed call to the %s is the fault %s, and restarts nothing", (to, reason) => {
    const plan = planWith(({ fail }) => fail(to, ["worker1"]));
    expect([healthOf(plan), causesOf(plan), namesOf(plan)]).toEqual(["unhealthy", [reason], ["verify"]]);
  });

  test.each([
    ["127.0.0.1", "has no process", undefined, "ComponentNotRunning", false],
    ["localhost", "has just started", 5, "EndpointUnreachable", false],
    ["127.0.0.1", "has long been running", 600, "EndpointUnreachable", true],
    ["10.0.1.10", "has just started", 5, "EndpointUnreachable", true],
  ])("a dead endpoint at %s, where the kubelet %s", (address, _, age, cause, isBlocked) => {
    const cluster = new Cluster().adopt();
    const path = "/etc/kubernetes/kubelet.conf";
    const kubeconfig = cluster.read("worker1", path).replace(/server: .*/, `server: https://${address}:6443`);
    cluster.write("worker1", { [path]: kubeconfig });
    const { hosts, now } = cluster.observed();
    const worker1 = { ...hosts.worker1, readAt: now, startedAt: age ? { kubelet: now - age * 1000 } : {} };
    const plan = planWith(({ fail }) => fail("endpoint", ["worker1"]), {
      cluster,
      observed: { hosts: { ...hosts, worker1 } },
    });
    const left = plan.findings.filter(({ wants }) => wants.some(({ want }) => want === "operator"));
    expect([healthOf(plan), left.flatMap(({ breaks }) => breaks)]).toEqual([
      "unhealthy",
      isBlocked ? [{ node: "worker1", link: "kubelet" }] : [],
    ]);
    expect(causesOf(plan)).toEqual([cause]);
    expect(plan.stages.flat().some(({ restart }) => restart?.length)).toBe(!age);
  });

  test("a silent Service points to the API servers' addresses as well as to kube-proxy", () => {
    const { findings } = planWith(({ fail }) => fail("service", ["worker1"]));
    expect(JSON.stringify(findings)).toMatch(/log of kube-proxy.*`kubectl get endpoints kubernetes`/);
  });

  test("DNS is not blamed where no Service answers", () => {
    expect(causesOf(planWith(({ fail }) => ["service", "dns"].forEach((to) => fail(to, NODES))))).toEqual([
      "ServiceUnreachable",
    ]);
  });

  test.each(["dns", "pod"])("a call to the %s that a network policy may drop is unchecked, not a fault", (to) => {
    const plan = planWith(({ fail, traffic }) => (fail(to, NODES), (traffic.policed = ["kube-system"])));
    expect([healthOf(plan), uncheckedOf(plan)]).toEqual(["healthy", expect.stringContaining("network policy")]);
  });

  test("no policy excuses a DNS without pods, or one that replies with an error", () => {
    const policed = (more) => planWith((seen) => ((seen.traffic.policed = ["*"]), more(seen)));
    expect(causesOf(policed(({ fail, traffic }) => (fail("dns", NODES), (traffic.systemServices[DNS] = 0))))).toEqual([
      "DnsFails",
    ]);
    expect(causesOf(policed(({ fail }) => fail("dns", NODES, { said: "it replies with SERVFAIL" })))).toEqual([
      "DnsFails",
    ]);
  });

  test("one silent pod of a user's is no fault", () => {
    const plan = planWith(({ fail }) => fail("pod", ["worker1"], { pod: { name: "shop/vpn", node: "master1" } }));
    expect([causesOf(plan), uncheckedOf(plan)]).toEqual([[], expect.stringContaining("shop/vpn")]);
  });

  test("while a node is off, a call that may have gone there accuses nobody", () => {
    const plan = planWith(({ fail }) => fail("dns", ["master1"]), {
      cluster: new Cluster().adopt().powerOff("worker1"),
    });
    expect([causesOf(plan), uncheckedOf(plan)]).toEqual([
      ["HostUnreachable"],
      expect.stringContaining("gone to worker1"),
    ]);
  });

  test("a kube-proxy that has ended is named, though its rules still work", () => {
    expect(causesOf(planWith(({ proxies }) => proxies("rules", ["worker1"])))).toEqual(["KubeProxyNotRunning"]);
  });
});

test.each([
  ["the webhooks", ({ workloads }) => (workloads.admission = { error: "socket hang up" })],
  [
    "the dry run",
    ({ admission }) => (admission.dryRuns[0] = { resource: "pods", outcome: "unknown", said: "socket hang up" }),
  ],
  ["the add-ons", ({ workloads }) => (workloads.addons = { error: "socket hang up" })],
  ["the Services", ({ workloads }) => (workloads.traffic = { error: "socket hang up" })],
  ["one node", ({ traffic }) => (traffic.nodes.worker1 = { error: "socket hang up" })],
  ["one call", ({ fail }) => fail("dns", ["worker1"], { outcome: "unknown", said: "socket hang up" })],
])("if %s cannot be read, the cluster is neither healthy nor repaired", (_, change) => {
  const plan = planWith(change);
  expect([healthOf(plan), causesOf(plan), plan.stages]).toEqual(["unknown", [], []]);
  expect(uncheckedOf(plan)).toContain("socket hang up");
  expect(describeFindings(plan)).not.toContain("healthy");
});

describe("add-ons", () => {
  const withoutProxy = (more, addon = {}, options?) =>
    planWith((seen) => {
      seen.workloads.addons.value = [{ name: "kube-proxy", missing: ["DaemonSet", "ConfigMap"], ...addon }];
      more(seen);
    }, options);

  test.each([
    ["its rules are left", ({ proxies }) => proxies("rules")],
    ["Services fail", ({ proxies, fail }) => (proxies("none"), fail("service", NODES), fail("dns", NODES))],
  ])("kube-proxy is made again when %s", (_, more) => {
    const plan = withoutProxy(more);
    expect([causesOf(plan), namesOf(plan)]).toEqual([["AddonMissing"], expect.arrayContaining(["restore-addons"])]);
  });

  test.each([
    ["Cilium replaces it", ({ proxies }) => proxies("rules"), { replacedBy: "Cilium" }],
    ["something else serves Services", ({ proxies }) => proxies("none"), {}],
    ["it runs outside the cluster", () => {}, {}],
  ])("the cluster is healthy without its DaemonSet when %s", (_, more, addon) => {
    const plan = withoutProxy(more, addon);
    expect([healthOf(plan), plan.stages]).toEqual(["healthy", []]);
  });

  const withConfigMaps = (...configMaps) => ({ observed: { api: { ...new Cluster().observed().api, configMaps } } });

  test("they are not made in an etcd that has none of kubeadm's ConfigMaps either", () => {
    const plan = withoutProxy(({ proxies }) => proxies("rules"), {}, withConfigMaps());
    expect(causesOf(plan)).toContain("EtcdEmptied");
    expect(plan.refusals.map(describeProblem)).toEqual([expect.stringContaining("give them to `kubemend adopt`")]);
  });

  test("one ConfigMap that is left shows that etcd has not started over", () => {
    const left = { metadata: { namespace: "kube-public", name: "cluster-info" }, data: {} };
    const plan = withoutProxy(({ proxies }) => proxies("rules"), {}, withConfigMaps(left));
    expect([causesOf(plan), plan.refusals]).toEqual([["AddonMissing"], []]);
  });

  test("a cluster that works without kubeadm's ConfigMaps is healthy", () => {
    expect(healthOf(withoutProxy(() => {}, {}, withConfigMaps()))).toBe("healthy");
  });

  test("a replacement that fails is a fault, and kube-proxy is not brought back beside it", () => {
    const plan = withoutProxy(({ proxies, fail }) => (proxies("none"), fail("service", NODES)), {
      replacedBy: "Cilium",
    });
    expect([causesOf(plan), namesOf(plan)]).toEqual([["ServiceUnreachable"], ["verify"]]);
  });

  test("before 1.25 and without notes, the command is given", () => {
    const plan = withoutProxy(
      ({ proxies }) => proxies("rules"),
      {},
      { cluster: new Cluster({ version: "v1.22.3" }).adopt() },
    );
    expect([namesOf(plan), plan.warnings[0].remedy]).toEqual([
      ["verify"],
      expect.stringContaining("kubeadm init phase addon kube-proxy"),
    ]);
  });
});

describe("webhooks", () => {
  const hook = (name, more = {}) => ({
    name,
    path: `/${name}`,
    target: `default/${name}`,
    backends: [],
    resources: ["pods"],
    ...more,
  });
  const blocked = (resource, webhook) => ({ resource, outcome: "blocked", webhook, said: "service not found" });
  const dead = ({ admission }) =>
    Object.assign(admission, {
      webhooks: [hook("a"), hook("b"), hook("c", { backends: ["1"] })],
      dryRuns: [blocked("pods", "a")],
    });

  test("all that are dead are named at once, and none is touched without the line", () => {
    const plan = planWith(dead);
    expect(faultsOf(plan)).toEqual(
      ["a", "b"].map((name) => expect.stringContaining(`webhook ${name} does not answer, so no pod`)),
    );
    expect([namesOf(plan), plan.warnings[0].setting]).toEqual([["verify"], { key: "bypassWebhooks", value: "a,b" }]);
  });

  test("one with a backend is named if the dry run cannot call it, and its working neighbour is not", () => {
    const plan = planWith(({ admission }) =>
      Object.assign(admission, {
        webhooks: ["a", "b"].map((name) => hook(name, { backends: ["1"] })),
        dryRuns: [blocked("pods", "b")],
      }),
    );
    expect(faultsOf(plan)).toEqual([expect.stringContaining("webhook b")]);
  });

  test.each(["a,b", "a, b", ["a", "b"]])(
    "with the line %j they are bypassed after a backup, and put back last",
    (bypassWebhooks) => {
      const names = namesOf(planWith(dead, { settings: { bypassWebhooks } })).filter(
        (name) => name !== "save-ledger" && name !== "record",
      );
      expect(names).toEqual(["back-up", "bypass-webhooks", "reinstate-webhooks", "verify"]);
    },
  );

  test("one that blocks only a repair's writes is named before the repair, which may bring its backend back", () => {
    const cluster = new Cluster().adopt().move({ worker1: "10.0.2.21" });
    const plan = planWith(
      ({ admission }) => (
        admission.webhooks.push(hook("a", { resources: ["nodes"] })),
        admission.dryRuns.push(blocked("nodes", "a"))
      ),
      { cluster },
    );
    expect(faultsOf(plan)).toContainEqual(expect.stringContaining("a repair cannot change nodes"));
    expect([plan.refusals, namesOf(plan).at(-1)]).toEqual([[], "verify"]);
  });

  test("a policy that denies the pod is named, and is no fault", () => {
    const plan = planWith(
      ({ admission }) =>
        (admission.dryRuns = [
          { resource: "pods", outcome: "denied", said: 'admission webhook "a" denied the request' },
        ]),
    );
    expect([healthOf(plan), uncheckedOf(plan)]).toEqual(["healthy", expect.stringContaining('webhook "a" denied')]);
  });

  test("a dead one that the dry run gets by is a risk", () => {
    const plan = planWith(({ admission }) => admission.webhooks.push(hook("a")));
    expect([healthOf(plan), plan.risks.map(({ reason }) => reason)]).toEqual(["healthy", ["WebhookWithoutBackend"]]);
  });

  test.each([
    [["old"], ["a"], false],
    [[], ["a"], false],
    [["new"], ["a"], true],
    [[], [], true],
  ])("a bypassed one with the backends %j and the line %j is put back: %s", (backends, bypassWebhooks, isDue) => {
    const bypassed = hook("a", { backends, bypass: { backends: ["old"] } });
    const plan = planWith(({ admission }) => admission.webhooks.push(bypassed), { settings: { bypassWebhooks } });
    expect([namesOf(plan).includes("reinstate-webhooks"), plan.risks.length]).toEqual([isDue, isDue ? 0 : 1]);
  });
});
