import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import type { Host } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { waitFor } from "../../lab/wait.ts";
import { expectChecked, expectNamed, jsonIn, risksIn } from "../../support/diagnosis.ts";
import { awaitKubelets, awaitLog, expectCauses, manageOnce, MANIFESTS } from "../../support/faults.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectFailure, expectRepair, expectSaid, expectUntouched, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { apply, serviceFor, settingsOf, startBackend, webhookFor } from "../../support/webhook.ts";

const SERIES = { kind: "ha", series: "health" };
const system = (lab: Lab, ...args: string[]) => lab.kubectl(["-n=kube-system", ...args]);

/** kubeadm has noted that the lab skipped its CoreDNS, which would count as a cluster that is meant to have none. */
async function claimDnsForKubeadm(lab: Lab) {
  const stored = await system(lab, "get", "configmap/kubeadm-config", "-o=yaml");
  await lab.kubectl(["replace", "-f", "-"], { input: stored.replace("disabled: true", "disabled: false") });
}

async function deleteKubeProxy(lab: Lab) {
  await system(lab, "delete", "daemonset/kube-proxy", "configmap/kube-proxy");
  for (const node of lab.nodes) await waitFor("kube-proxy to end", () => node.run("! pgrep -x kube-proxy"));
}

scenario(
  "a dead webhook and a deleted kube-proxy are named and repaired, and the webhook is put back, also after a kill",
  { ...SERIES, main: true },
  async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    const proxySettings = () => system(lab, "get", "configmap/kube-proxy", "-o=jsonpath={.data}");
    const before = await proxySettings();
    const policy = webhookFor("policy", "Validating", ["pods", "configmaps"]);
    await deleteKubeProxy(lab);
    await apply(lab, policy);

    const said = [
      "The webhook policy.example.test does not answer, so no pod can be made, and a repair cannot change configmaps",
    ];
    await expectUntouched(lab.hosts, async () => {
      const preview = await expectNamed(
        lab,
        operator,
        ["AddonMissing", "WebhookDown"],
        ...said,
        "kube-proxy has lost its DaemonSet and ConfigMap",
      );
      expectSaid(preview, "kubemend:bypassWebhooks: policy.example.test");
    });

    await operator.pulumi("config", "set", "kubemend:bypassWebhooks", "policy.example.test");
    await apply(lab, serviceFor("policy"));
    await operator.interruptUp(/waiting for the webhooks' backends/);
    expect(await settingsOf(lab, policy)).toMatchObject({ failurePolicy: "Ignore", isMarked: true });
    await operator.pulumi("cancel", "--yes");

    await startBackend(lab, "policy");
    expectSaid(
      await expectRepair(lab, operator, BUILT_IN_DATA),
      "the webhook policy.example.test is put back",
      "The cluster works.",
    );
    expect(await settingsOf(lab, policy)).toEqual({ failurePolicy: "Fail", timeoutSeconds: 7, isMarked: false });
    expect(await proxySettings()).toBe(before);
    await lab.kubectl(["delete", policy.kind, "policy"]);
  },
);

scenario(
  "webhooks whose Services are gone fail `up`, stay bypassed as a risk, and come back with the line",
  SERIES,
  async ({ lab, operator }) => {
    await manageOnce(lab, operator);
    const [first, second] = [
      webhookFor("inject", "Mutating", ["pods"]),
      webhookFor("audit", "Validating", ["pods", "nodes"]),
    ];
    await apply(lab, first, second);
    operator.edit((config) => delete config["kubemend:bypassWebhooks"]);
    const line = /kubemend:bypassWebhooks: (\S+)/;
    const failed = await operator.try.up();
    expectFailure(failed, "inject.example.test does not answer", "audit.example.test does not answer", line);
    expect(failed.output).not.toContain("The cluster works");

    operator.edit((config) => (config["kubemend:bypassWebhooks"] = line.exec(failed.output)![1].split(",")));
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "inject.example.test stays bypassed");
    expect(risksIn(jsonIn(await operator.kubemend("status", "--json")))).toEqual(["WebhookIgnored"]);

    operator.edit((config) => delete config["kubemend:bypassWebhooks"]);
    expectFailure(await operator.try.up(), "audit.example.test is put back", "does not work yet");
    for (const one of [first, second]) {
      expect(await settingsOf(lab, one)).toEqual({ failurePolicy: "Fail", timeoutSeconds: 7, isMarked: false });
      await lab.kubectl(["delete", one.kind, one.metadata.name]);
    }
  },
);

scenario("risks are listed apart, and are no change", SERIES, async ({ lab, operator }) => {
  const [m1, m2, m3, w1] = lab.hosts;
  await manageOnce(lab, operator);
  await operator.up();
  await w1.run("systemctl disable kubelet containerd");
  await m1.run(
    "echo '/swap.img none swap sw 0 0' >>/etc/fstab; sed -i 's/failSwapOn: false/failSwapOn: true/' /var/lib/kubelet/config.yaml",
  );
  await m2.run(`
    mkdir /etc/extra; old=$(pgrep -x kube-scheduler)
    sed -i 's/--leader-elect=true/&\\n    - --kube-api-qps=60/; s,^  volumes:,&\\n  - {name: extra\\, hostPath: {path: /etc/extra\\, type: Directory}},' ${MANIFESTS}/kube-scheduler.yaml
    while [ "$(pgrep -x kube-scheduler || echo $old)" = $old ]; do sleep 0.3; done; rmdir /etc/extra`);
  for (const master of [m2, m3]) await master.run("mv /etc/kubernetes/pki/front-proxy-ca.key /root/");

  const { risks, ...found } = await expectChecked(lab, operator, [], [m1]);
  const expected = ["FlagsDiffer", "OneCopyOfCaKey m1", "SwapInFstab m1", "UnitNotEnabled w1", "WouldNotStart m2"];
  expect(risksIn({ risks })).toEqual(expected);
  expect(found.unchecked.filter(({ found }) => !found.includes("syncs"))).toEqual([]);
  const said = [
    "The cluster is healthy",
    "Risks:",
    "w1: containerd and kubelet are not enabled",
    "--kube-api-qps (m1, m3 | m2)",
  ];
  expectSaid(await operator.expectSettled(), ...said);
  expectSaid(await operator.kubemend("status"), ...said);
});

scenario(
  "a stopped balancer, forwarding, a crashing scheduler and a deleted manifest are named by check, status and the preview",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1, lb] = lab.hosts;
    await manageOnce(lab, operator);
    await m2.run(`sed -i 's/--leader-elect/--leader-elekt/' ${MANIFESTS}/kube-{scheduler,controller-manager}.yaml`);
    await m3.run(`rm ${MANIFESTS}/kube-apiserver.yaml; sleep 3; pkill -KILL -x kube-apiserver || true`);
    await w1.run("sysctl -w net.ipv4.ip_forward=0");
    await awaitLog(m2, "unknown flag");
    await waitFor("m2's controllers to end", () => m2.run("! pgrep -x 'kube-scheduler|kube-controller'"));
    await lb.run("systemctl disable --now haproxy");

    const causes = ["BalancerDown lb", "ComponentMissing m3", "KernelSettingLost w1", "SettingRejected m2"];
    await expectNamed(
      lab,
      operator,
      causes,
      "haproxy, which serves the endpoint",
      "IP forwarding is off",
      "leader-elekt",
      /m3.*kube-apiserver/,
    );
    const { output } = await operator.check([m1]);
    for (const command of output.match(/(?<=^ {2})pulumi config set .*/gm)!) await operator.run(["sh", "-c", command]);
    await expectRepair(lab, operator, BUILT_IN_DATA);
  },
);

scenario(
  "what the nodes cannot reach is named, and a cluster that Cilium's settings leave without kube-proxy is healthy",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, , w1, lb] = lab.hosts;
    const nodes = lab.nodes;
    await manage(operator, nodes);
    operator.edit((config) => delete config["kubemend:nodes"].lb);

    const blocking = (host: Host, rule: string) => async (change: "I" | "D") =>
      host.run(`iptables -t raw -${change} OUTPUT ${rule} -j DROP`);
    const blocks = [
      blocking(w1, `-d ${lb.address} -p tcp --syn`),
      blocking(m2, "-d 198.19.0.0/17"),
      blocking(m1, "-d 198.19.128.1"),
    ];
    for (const block of blocks) await block("I");
    await expectChecked(lab, operator, ["EndpointUnreachable w1", "PodUnreachable m2", "ServiceUnreachable m1"], [m1]);
    for (const block of blocks) await block("D");

    await system(lab, "scale", "deployment/coredns", "--replicas=0");
    await system(lab, "wait", "pod", "-l=k8s-app=kube-dns", "--for=delete");
    await expectCauses(
      operator,
      ["DnsFails"],
      "From m1, m2, m3 and w1, the cluster's DNS at 198.19.128.10:53 does not answer",
    );
    expectSaid(await operator.up(), "the cluster is not sound");
    await system(lab, "scale", "deployment/coredns", "--replicas=2");
    await lab.waitUntilWorking();

    // A stand-in for Cilium: only its settings are there, and kube-proxy's last rules do its work.
    await system(lab, "create", "configmap", "cilium-config", "--from-literal=kube-proxy-replacement=true");
    await deleteKubeProxy(lab);
    await expectChecked(lab, operator, [], [m1]);
    await operator.expectSettled();
  },
);

scenario(
  "without notes, kubeadm makes kube-proxy and CoreDNS again, with the settings that are left",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await claimDnsForKubeadm(lab);
    const settings = await system(lab, "get", "configmap/kube-proxy", "-o=jsonpath={.data.config\\.conf}");
    await m1.writeFile("/etc/kubernetes/kubeadm-config.yaml", settings);
    await deleteKubeProxy(lab);
    await system(lab, "delete", "deployment/coredns", "service/kube-dns", "clusterrole/system:coredns");
    await lab.host("w1").reboot();
    await awaitKubelets(lab.host("w1"));
    await system(lab, "wait", "pod", "-l=k8s-app=kube-dns", "--for=delete");
    await operator.adopt([m1]);
    await expectCauses(
      operator,
      ["AddonMissing"],
      "CoreDNS has lost its Deployment and Service",
      "kube-proxy has lost",
    );
    expectSaid(await expectRepair(lab, operator, BUILT_IN_DATA), "from kubeadm");
    expect(await system(lab, "get", "configmap/kube-proxy", "-o=jsonpath={.data.config\\.conf}")).toContain(
      "maxPerCore: 0",
    );
  },
);

scenario(
  "add-ons that were deleted before every address changed come back in the same `up`",
  { kind: "lone" },
  async ({ lab, operator }) => {
    await claimDnsForKubeadm(lab);
    await manage(operator, lab.hosts);
    await deleteKubeProxy(lab);
    await system(lab, "delete", "deployment/coredns", "configmap/coredns");
    await moveEveryHost(lab);
    operator.declareAll();
    expectSaid(
      await expectRepair(lab, operator, BUILT_IN_DATA),
      "made daemonset/kube-system/kube-proxy",
      "made deployment/kube-system/coredns",
    );
  },
);
