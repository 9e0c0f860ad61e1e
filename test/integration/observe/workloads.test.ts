import { expect, test, vi } from "vitest";
import { judgeAdmission } from "../../../provider/analyze/workloads/admission.ts";
import { objectPath } from "../../../provider/formats/objects/kinds.ts";
import { observeAddons } from "../../../provider/observe/workloads/addons.ts";
import { observeAdmission } from "../../../provider/observe/workloads/admission.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { eventually, realApi } from "../support/real-api.ts";

const cluster = realApi(scratchFolder());
const system = (name) => ({ namespace: "kube-system", name });
const unreachable = async () => false;

function daemonSet(name, volumes = []) {
  const labels = { "k8s-app": name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: "none" }], volumes } };
  return cluster.create("DaemonSet", system(name), { spec: { selector: { matchLabels: labels }, template } });
}

test("dry runs store nothing, and pass the restricted Pod Security Standard", async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await eventually(() => cluster.api.call("PATCH", "/api/v1/namespaces/default", { body: { metadata: { labels } } }));
  const { dryRuns } = await observeAdmission(cluster.api, "v1.34.3", unreachable);
  expect(dryRuns).toMatchObject([{ resource: "pods", outcome: "admitted" }]);
  expect(await cluster.api.list("/api/v1/pods")).toEqual([]);
});

test("a server that may not know dry runs gets none", async () => {
  const call = vi.spyOn(cluster.api, "call");
  expect((await observeAdmission(cluster.api, "v1.12.9", unreachable)).dryRuns).toEqual([]);
  expect(call.mock.calls.filter(([method]) => method !== "GET")).toEqual([]);
  call.mockRestore();
});

test("a webhook at a URL that nothing answers is named for a repair's writes, and one that fails open is not", async () => {
  const entry = (name, failurePolicy) => ({
    name,
    failurePolicy,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { url: "https://127.0.0.1:9/check" },
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["UPDATE"], resources: ["configmaps"] }],
  });
  const webhooks = [entry("open.example.test", "Ignore"), entry("closed.example.test", "Fail")];
  const made = await cluster.create("ValidatingWebhookConfiguration", { name: "checks" }, { webhooks });
  const { spec } = parseDeclaration({});
  await eventually(async () => {
    const { failures } = judgeAdmission(spec, { value: await observeAdmission(cluster.api, "v1.34.3", unreachable) });
    expect(failures).toMatchObject([
      {
        found: expect.stringMatching(
          /closed.example.test does not answer, so a repair cannot change configmaps: .*refused/,
        ),
      },
    ]);
  });
  await cluster.api.delete(objectPath(made));
});

test("what is missing of the add-ons, and what replaces them, is read from the API", async () => {
  const proxy = async () => (await observeAddons(cluster.api)).find(({ name }) => name === "kube-proxy");
  expect(await proxy()).toEqual({ name: "kube-proxy", missing: ["DaemonSet", "ConfigMap"] });

  const cilium = await cluster.create("ConfigMap", system("cilium-config"), {
    data: { "kube-proxy-replacement": "false" },
  });
  expect((await proxy()).replacedBy).toBeUndefined();
  await cluster.api.patch(objectPath(cilium), { data: { "kube-proxy-replacement": "strict" } });
  expect((await proxy()).replacedBy).toBe("Cilium");

  await cluster.create("ConfigMap", system("kubeadm-config"), {
    data: { ClusterConfiguration: "dns: {disabled: true}\n" },
  });
  await daemonSet("kube-proxy", [{ name: "settings", configMap: { name: "kube-proxy" } }]);
  expect(await observeAddons(cluster.api)).toEqual([
    { name: "kube-proxy", missing: ["ConfigMap"] },
    { name: "coredns", missing: ["Deployment", "ConfigMap", "Service"], replacedBy: "dns.disabled in kubeadm-config" },
  ]);
});
