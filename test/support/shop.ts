// A namespace with one of each thing that is hard to bring back.
import { expect } from "vitest";
import { Lab } from "../lab/lab.ts";
import { SHELL_IMAGE } from "../lab/system.ts";
import { waitFor } from "../lab/wait.ts";
import { apply } from "./webhook.ts";

const IN_SHOP = { namespace: "shop" };

export const inShop = async (lab: Lab, ...args: string[]) =>
  JSON.parse(await lab.kubectl(["-n=shop", "get", ...args, "-o=json"]));

const DEFINITION = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "widgets.example.test" },
  spec: {
    group: "example.test",
    scope: "Namespaced",
    names: { kind: "Widget", plural: "widgets" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
};

function storage(name: string, persistentVolumeReclaimPolicy: string) {
  const common = { accessModes: ["ReadWriteOnce"], storageClassName: name };
  const hostPath = { path: `/srv/${name}`, type: "DirectoryOrCreate" };
  return [
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { ...common, capacity: { storage: "1Mi" }, hostPath, persistentVolumeReclaimPolicy },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { ...IN_SHOP, name },
      spec: { ...common, resources: { requests: { storage: "1Mi" } } },
    },
  ];
}

function deployment() {
  const labels = { app: "web" };
  const container = {
    name: "web",
    image: SHELL_IMAGE,
    envFrom: [{ secretRef: { name: "login" } }],
    volumeMounts: [{ name: "orders", mountPath: "/orders" }],
  };
  const volumes = [{ name: "orders", persistentVolumeClaim: { claimName: "orders" } }];
  const template = {
    metadata: { labels },
    spec: { terminationGracePeriodSeconds: 0, containers: [container], volumes },
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { ...IN_SHOP, name: "web" },
    spec: { selector: { matchLabels: labels }, template },
  };
}

export const PASSWORD = "a-password-of-the-shop";

const awaitWeb = (lab: Lab) => lab.kubectl(["-n=shop", "rollout", "status", "deployment/web", "--timeout=120s"]);
const inWeb = (lab: Lab, script: string) =>
  lab.kubectl(["-n=shop", "exec", "deployment/web", "--", "sh", "-c", script]);

export async function openShop(lab: Lab) {
  await apply(
    lab,
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { team: "sales" } } },
    DEFINITION,
  );
  await waitFor("the definition", () =>
    apply(lab, {
      apiVersion: "example.test/v1",
      kind: "Widget",
      metadata: { ...IN_SHOP, name: "blue" },
      spec: { size: 3 },
    }),
  );
  const { uid } = (await inShop(lab, "widget", "blue")).metadata;
  const ownerReferences = [{ apiVersion: "example.test/v1", kind: "Widget", name: "blue", uid, controller: true }];
  await apply(
    lab,
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { ...IN_SHOP, name: "login", ownerReferences },
      stringData: { PASSWORD },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { ...IN_SHOP, name: "web" },
      spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
    },
    ...storage("orders", "Retain"),
    ...storage("scratch", "Delete"),
    deployment(),
  );
  await awaitWeb(lab);
  await lab.kubectl(["-n=shop", "patch", "serviceaccount/default", '-p={"imagePullSecrets":[{"name":"registry"}]}']);
  await lab.kubectl(["-n=shop", "wait", "--for=jsonpath={.status.phase}=Bound", "pvc/scratch"]);
  await inWeb(lab, "echo 42 >/orders/count");
  return { address: (await inShop(lab, "service", "web")).spec.clusterIP };
}

/** The lab has no provisioner, so the volume that one would delete is deleted by hand. */
export async function deleteShop(lab: Lab) {
  await lab.kubectl(["delete", "namespace/shop", "crd/widgets.example.test", "--timeout=120s"]);
  await lab.kubectl(["delete", "pv/scratch"]);
}

export async function expectShop(lab: Lab, { address }: { address: string }) {
  await awaitWeb(lab);
  expect(await inWeb(lab, "echo $PASSWORD; cat /orders/count")).toBe(`${PASSWORD}\n42\n`);
  const widget = await inShop(lab, "widget", "blue");
  expect(widget.spec).toEqual({ size: 3 });
  const { ownerReferences, annotations } = (await inShop(lab, "secret", "login")).metadata;
  expect(ownerReferences).toMatchObject([{ kind: "Widget", uid: widget.metadata.uid, controller: true }]);
  expect(annotations ?? {}).not.toHaveProperty(["kubemend.io/owners"]);
  expect(await inShop(lab, "pvc", "orders")).toMatchObject({
    spec: { volumeName: "orders" },
    status: { phase: "Bound" },
  });
  expect((await inShop(lab, "service", "web")).spec.clusterIP).toBe(address);
  expect((await inShop(lab, "namespace", "shop")).metadata.labels.team).toBe("sales");
  expect((await inShop(lab, "serviceaccount", "default")).imagePullSecrets).toEqual([{ name: "registry" }]);
  expect((await inShop(lab, "replicasets,pods")).items.map(({ kind }) => kind)).toEqual(["ReplicaSet", "Pod"]);
}

const labels = { app: "odd" };
const pod = { terminationGracePeriodSeconds: 0, containers: [{ name: "odd", image: SHELL_IMAGE }] };
const job = { template: { spec: { ...pod, restartPolicy: "Never" } } };
const backend = { service: { name: "odd", port: { number: 80 } } };

/** Kinds that have a key of another name, or fields that an API server does not take back as it gave them. */
export const ODDS_AND_ENDS = [
  ["v1", "Pod", { spec: pod }],
  ["v1", "Service", { spec: { type: "NodePort", selector: labels, ports: [{ port: 80 }] } }],
  ["v1", "ReplicationController", { spec: { replicas: 0, template: { metadata: { labels }, spec: pod } } }],
  ["v1", "ResourceQuota", { spec: { hard: { "count/podtemplates": "9" } } }],
  [
    "v1",
    "Secret",
    { type: "kubernetes.io/service-account-token" },
    { annotations: { "kubernetes.io/service-account.name": "default" } },
  ],
  ["batch/v1", "Job", { spec: job }],
  ["batch/v1", "CronJob", { spec: { schedule: "@yearly", jobTemplate: { spec: job } } }],
  [
    "apps/v1",
    "StatefulSet",
    { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } } },
  ],
  [
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    { spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: "apps/v1", kind: "StatefulSet", name: "odd" } } },
  ],
  ["networking.k8s.io/v1", "Ingress", { spec: { defaultBackend: backend } }],
  ["policy/v1", "PodDisruptionBudget", { spec: { maxUnavailable: 1, selector: { matchLabels: labels } } }],
  ["rbac.authorization.k8s.io/v1", "ClusterRole", {}, { name: "auditor" }],
  [
    "apiregistration.k8s.io/v1",
    "APIService",
    {
      spec: {
        group: "odd.example.test",
        version: "v1",
        groupPriorityMinimum: 1,
        versionPriority: 1,
        insecureSkipTLSVerify: true,
        service: { namespace: "default", name: "none" },
      },
    },
    { name: "v1.odd.example.test" },
  ],
].map(([apiVersion, kind, fields, metadata]) => ({
  apiVersion,
  kind,
  metadata: { name: "odd", ...metadata },
  ...fields,
}));
