import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { lines } from "../../lab/files.ts";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectWorking, runNewPod, writeData } from "../../support/checks.ts";
import {
  about,
  acceptDataLoss,
  expectBackends,
  expectForgotten,
  expectRefusal,
  expectRepair,
  expectSaid,
  markAbsent,
  MASTER,
  WORKER,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const KUBEADM_CONFIG = ["--namespace=kube-system", "configmap", "kubeadm-config"];

const storedConfiguration = async (lab: Lab) =>
  parse(await lab.kubectl(["get", ...KUBEADM_CONFIG, "-o=jsonpath={.data.ClusterConfiguration}"]));

function storeConfiguration(lab: Lab, configuration: object) {
  const patch = JSON.stringify({ data: { ClusterConfiguration: stringify(configuration) } });
  return lab.kubectl(["patch", ...KUBEADM_CONFIG, "--patch", patch]);
}

async function addBalancer(lab: Lab, address: string, master: Host) {
  const balancer = await lab.addHost("lb", address, { plain: true });
  const configuration = lines(
    ["defaults", "  mode tcp", "  timeout connect 2s", "  timeout client 1h", "  timeout server 1h"],
    ["listen apiserver", "  bind *:6443", `  server ${master.name} ${master.address}:6443 check inter 1s`],
  );
  await balancer.writeFile("/etc/haproxy/haproxy.cfg", configuration);
  await balancer.run("systemctl enable --now haproxy");
  return balancer;
}

async function isLeader(lab: Lab, on: Host) {
  const status = await lab.etcdctl(["endpoint", "status", "-w=json"], { on });
  return /"member_id":(\d+)/.exec(status)![1] === /"leader":(\d+)/.exec(status)![1];
}

/** How often a member was handed the leadership, rather than having to win it after a timeout. */
const handovers = async (host: Host) =>
  (await host.run("cat /var/log/pods/kube-system_etcd-*/etcd/*.log")).split("MsgTimeoutNow").length - 1;

scenario(
  "a lone master gets an endpoint and grows to three masters, which shrink to one",
  { kind: "lone", main: true },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const data = await writeData(lab);
    await operator.adopt([m1]);
    const m2 = await lab.addHost("m2", "198.18.3.2");
    const m3 = await lab.addHost("m3", "198.18.3.3");
    for (const host of [m2, m3]) operator.declare(host, MASTER);
    await expectRefusal(operator, "more masters need an endpoint");

    const endpoint = `${(await addBalancer(lab, "198.18.3.10", m1)).address}:6443`;
    operator.declareAll();
    await expectRepair(lab, operator, data, { masters: ["m1", "m2", "m3"] });
    await expectBackends(lab, ["m1", "m2", "m3"]);
    expect((await storedConfiguration(lab)).controlPlaneEndpoint).toBe(endpoint);
    expect(await lab.host("w1").readFile("/etc/kubernetes/kubelet.conf")).toContain(endpoint);

    const follower = (await isLeader(lab, m2)) ? m3 : m2;
    const leavers = lab.masters.filter((master) => master !== follower);
    const before = await handovers(follower);
    markAbsent(operator, ...leavers.map(({ name }) => name));
    await operator.up();
    const behindService = ["get", "endpointslice", "kubernetes", "-o=jsonpath={.endpoints[*].addresses[*]}"];
    expect(await lab.kubectl(behindService)).toBe(follower.address);
    await expectWorking(lab, data, { masters: [follower.name] });
    await operator.expectSettled();
    expect(await handovers(follower)).toBeGreaterThan(before);
    expect(lab.masters).toEqual([follower]);
    await expectBackends(lab, [follower.name]);
    await expectForgotten(
      lab,
      leavers.map(({ address }) => address),
    );
  },
);

scenario(
  "three masters become five with a promoted worker, which steps down as a dead master is replaced under a new name",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, , m3] = lab.masters;
    const data = await writeData(lab);
    await operator.adopt([m1]);
    operator.declare(await lab.addHost("m4", "198.18.1.4"), MASTER);
    operator.declare("w1", { roles: [...MASTER.roles, ...WORKER.roles] });

    const sound = await storedConfiguration(lab);
    const extraArgs = [...sound.apiServer.extraArgs, { name: "advertise-address", value: m1.address }];
    await storeConfiguration(lab, { ...sound, apiServer: { ...sound.apiServer, extraArgs } });
    await expectRefusal(operator, about("m1", "its own address is in the cluster-wide"));
    await storeConfiguration(lab, sound);

    const five = ["m1", "m2", "m3", "m4", "w1"];
    await expectRepair(lab, operator, data, { masters: five });
    await expectBackends(lab, five);

    await m3.powerOff();
    markAbsent(operator, "m3");
    operator.declare(await lab.addHost("m5", m3.address), MASTER);
    operator.declare("w1", WORKER);
    const four = ["m1", "m2", "m4", "m5"];
    expectSaid(await operator.preview(), "w1 is to give up a role", "An even number");
    await expectRepair(lab, operator, data, { masters: four });
    await expectBackends(lab, four);
    expect(lab.masters.map(({ name }) => name)).toEqual(four);
  },
);

scenario(
  "cloned workers join with their labels and taints, and a disruption budget holds a drain until it is overridden",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    await operator.adopt(["m1"]);
    const pod = await runNewPod(lab);
    await lab.kubectl(["label", "pod", pod, "app=guarded"]);
    await lab.kubectl(["create", "poddisruptionbudget", "guard", "--selector=app=guarded", "--min-available=1"]);

    const w2 = await lab.addHost("w2", "198.18.3.22");
    const w3 = await lab.addHost("w3", "198.18.3.23");
    await w3.powerOff();
    for (const path of ["/etc/machine-id", "/etc/ssh/ssh_host_ed25519_key", "/etc/ssh/ssh_host_ed25519_key.pub"]) {
      await w3.writeFile(path, await w2.readFile(path));
    }
    await w3.powerOn();
    operator.declare(w2, WORKER);
    operator.declare(w3, { ...WORKER, labels: { tier: "1.10" }, taints: ["dedicated=db:NoSchedule"] });
    await expectRepair(lab, operator, data, { nodes: ["m1", "w1", "w2", "w3"] });
    const { metadata, spec } = JSON.parse(await lab.kubectl(["get", "node", "w3", "-o=json"]));
    expect(metadata.labels.tier).toBe("1.10");
    expect(spec.taints).toEqual([{ key: "dedicated", value: "db", effect: "NoSchedule" }]);

    markAbsent(operator, "w1");
    await expectRefusal(operator, about("w1", "PodDisruptionBudget \\S*guard"));
    operator.declare("w1", { ignoreDisruptionBudgets: true });
    const image = await lab.kubectl(["get", "pod", pod, "-o=jsonpath={.spec.containers[0].image}"]);
    const overrides = JSON.stringify({ spec: { nodeName: "w3", terminationGracePeriodSeconds: 1 } });
    await lab.kubectl([
      "run",
      "unguarded",
      `--image=${image}`,
      "--image-pull-policy=Never",
      `--overrides=${overrides}`,
    ]);
    operator.edit((config) => (config["kubemend:nodes"].w3 = { state: "absent" }));
    await acceptDataLoss(operator, `on w1, default/${pod} (no controller`, "on w3, default/unguarded");
    // CoreDNS may run on a node that leaves.
    const drained = JSON.parse(await lab.kubectl(["get", "pods", "-A", "-o=json"])).items.filter(
      (one) => ["w1", "w3"].includes(one.spec.nodeName) && one.metadata.ownerReferences?.[0].kind !== "DaemonSet",
    );
    await expectRepair(lab, operator, data, { nodes: ["m1", "w2"] });
    const metrics = await lab.kubectl(["get", "--raw=/metrics"]);
    const evictions = (code: number) =>
      Number(new RegExp(`^apiserver_request_total\\{code="${code}".*"eviction".* (\\d+)$`, "m").exec(metrics)?.[1]);
    expect({ granted: evictions(201), refused: evictions(429) }).toEqual({ granted: drained.length - 1, refused: 1 });
    expect(await w3.run("systemctl is-enabled kubelet || true")).toBe("disabled\n");
    await waitFor("the guarded pod to be gone", async () => !(await lab.kubectl(["get", "pods"])).includes(pod), {
      seconds: 10,
    });
  },
);
