import { describe, expect, test } from "vitest";
import { chooseObjects } from "../../../provider/analyze/backups/choice.ts";
import { objectKeysOf } from "../../../provider/formats/objects/etcd-keys.ts";

const VERSIONS = {
  Deployment: "apps/v1",
  Job: "batch/v1",
  Widget: "example.test/v1",
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
};

/** An object of the namespace `shop`. `live` is laid over it for what the cluster has now. */
function saved(kind, name, fields = {}, live?) {
  const apiVersion = VERSIONS[kind] ?? "v1";
  const namespace = ["Namespace", "PersistentVolume", "CustomResourceDefinition"].includes(kind) ? undefined : "shop";
  const object = (more) => ({
    apiVersion,
    kind,
    ...fields,
    ...more,
    metadata: { name, namespace, uid: "old", resourceVersion: "7", ...fields.metadata, ...more.metadata },
  });
  return {
    resource: { apiVersion, kind, plural: `${kind.toLowerCase()}s`, aliases: [] },
    saved: object({}),
    live: live && object(live),
  };
}

const choose = (asked, more = {}) =>
  chooseObjects({ asked, needed: [], unserved: [], unmatched: [], liveServices: [], ...more });
const placesOf = ({ comebacks }) => comebacks.map(({ place }) => place);
const ownedBy = (kind) => ({
  metadata: { ownerReferences: [{ apiVersion: "v1", kind, name: "owner", uid: "old", controller: true }] },
});

test("data comes before what would make it anew, and what exists or a controller makes does not come", () => {
  const choice = choose([
    saved("Deployment", "web"),
    saved("Widget", "blue"),
    saved("Secret", "login", ownedBy("Widget")),
    saved("Pod", "web-1", ownedBy("ReplicaSet")),
    saved("PersistentVolumeClaim", "web-1-scratch", ownedBy("Pod")),
    saved("Service", "web", { spec: { selector: { app: "web" } } }, {}),
    saved("Endpoints", "web"),
    saved("Endpoints", "by-hand"),
    saved("Namespace", "shop"),
  ]);
  expect(placesOf(choice)).toEqual([
    "namespace/shop",
    "secret/shop/login",
    "endpoints/shop/by-hand",
    "widget.example.test/shop/blue",
    "deployment/shop/web",
  ]);
  expect(choice).toMatchObject({
    existing: ["service/shop/web"],
    leftToControllers: ["pod/shop/web-1", "persistentvolumeclaim/shop/web-1-scratch", "endpoints/shop/web"],
  });
  expect(JSON.stringify(choice.comebacks[1].body.metadata)).not.toMatch(/"old|ownerReferences|resourceVersion/);
});

test("a run that was killed leaves objects that still get their owners", () => {
  const { body } = choose([saved("Secret", "login", ownedBy("Widget"))]).comebacks[0];
  const [again] = choose([saved("Secret", "login", ownedBy("Widget"), body)]).comebacks;
  expect([again.place, again.body]).toEqual(["secret/shop/login", undefined]);
});

test.each([
  [
    "a Job that had finished",
    saved("Job", "migrate", { status: { conditions: [{ type: "Complete", status: "True" }] } }),
    "would run again",
  ],
  ["a Pod that had failed", saved("Pod", "once", { status: { phase: "Failed" } }), "would run again"],
  [
    "what was being deleted",
    saved("ConfigMap", "old", { metadata: { deletionTimestamp: "then" } }),
    "was being deleted",
  ],
])("%s is named, and does not come back", (_, one, reason) =>
  expect(choose([one])).toMatchObject({ comebacks: [], losses: [expect.stringContaining(reason)] }),
);

test("a custom resource whose version is no longer served is named", () => {
  const needed = [
    saved(
      "CustomResourceDefinition",
      "widgets.example.test",
      {},
      { spec: { versions: [{ name: "v2", served: true }] } },
    ),
  ];
  expect(choose([saved("Widget", "blue")], { needed })).toMatchObject({
    comebacks: [],
    losses: [expect.stringContaining("no longer serves example.test/v1")],
  });
});

test("a namespace that is still being deleted has to go first", () =>
  expect(choose([saved("Namespace", "shop", {}, { metadata: { deletionTimestamp: "now" } })]).terminating).toEqual([
    "namespace/shop",
  ]));

describe("a claim", () => {
  const claimRef = { namespace: "shop", name: "data", uid: "old" };
  const withVolume = (policy, live?) =>
    choose([saved("PersistentVolumeClaim", "data", { spec: { volumeName: "disk" } })], {
      needed: [saved("PersistentVolume", "disk", { spec: { persistentVolumeReclaimPolicy: policy, claimRef } }, live)],
    });

  test("gets its retained volume, unless that is given to another meanwhile", () => {
    const [volume, claim] = withVolume("Retain", {}).comebacks;
    expect(volume.fillIn({ spec: { claimRef } })).toEqual({ spec: { claimRef: { uid: null, resourceVersion: null } } });
    expect(volume.fillIn({ spec: { claimRef: { ...claimRef, uid: "another" } } })).toBeUndefined();
    expect(claim.body.spec.volumeName).toBe("disk");
  });

  test("gets a retained volume whose object was deleted", () =>
    expect(withVolume("Retain").comebacks[0].body.spec.claimRef).toEqual({ namespace: "shop", name: "data" }));

  test.each([
    ["was deleted", "Delete", undefined],
    ["is released", "Delete", {}],
    ["belongs to the claim other/data now", "Retain", { spec: { claimRef: { ...claimRef, namespace: "other" } } }],
  ])("whose volume %s comes back empty", (reason, policy, live) => {
    const { comebacks, losses } = withVolume(policy, live);
    expect([comebacks.map(({ body }) => body.spec.volumeName), losses]).toEqual([
      [undefined],
      [expect.stringContaining(reason)],
    ]);
  });
});

test("a Service gives up only what another has taken", () => {
  const spec = { clusterIP: "10.96.0.9", clusterIPs: ["10.96.0.9"], ports: [{ nodePort: 30001 }, { nodePort: 30002 }] };
  const liveServices = [{ spec: { clusterIP: "10.96.0.9", ports: [{ nodePort: 30002 }] } }];
  const [{ body, note }] = choose([saved("Service", "web", { spec })], { liveServices }).comebacks;
  expect([body.spec, note]).toEqual([
    { ports: [{ nodePort: 30001 }, {}] },
    expect.stringContaining("10.96.0.9 and its node port 30002"),
  ]);
});

test("a Job loses the selector that names its old uid", () => {
  const labels = { "batch.kubernetes.io/controller-uid": "old", app: "a" };
  const [{ body }] = choose([
    saved("Job", "run", { spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } }),
  ]).comebacks;
  expect(body.spec).toEqual({ template: { metadata: { labels: { app: "a" } } } });
});

test("the default account is filled in only if Kubernetes has made it again, and keeps what it has", () => {
  const then = { imagePullSecrets: [{ name: "a" }], automountServiceAccountToken: false };
  const account = saved("ServiceAccount", "default", then);
  const live = (uid) => ({ metadata: { uid }, automountServiceAccountToken: true });
  expect(choose([{ ...account, live: live("old") }]).comebacks).toEqual([]);
  const [{ fillIn }] = choose([{ ...account, live: live("new") }]).comebacks;
  expect(fillIn(live("new"))).toEqual({ imagePullSecrets: [{ name: "a" }], metadata: { labels: {}, annotations: {} } });
});

test("keys are read under any prefix", () => {
  const keys = [
    "namespaces/kube-system",
    "services/specs/shop/web",
    "minions/m1",
    "example.test/widgets/shop/blue",
    "ranges/serviceips",
    "masterleases/10.0.1.1",
  ];
  const values = ["compact_rev_key", ...keys.map((key) => `/a/b/${key}`)].map((key) => ({ key }));
  const found = [...objectKeysOf({ keys: () => values })];
  expect(found.map(({ resource, namespace, name }) => [resource, namespace, name].join())).toEqual([
    "namespaces,,kube-system",
    "services,shop,web",
    "nodes,,m1",
    "widgets.example.test,shop,blue",
  ]);
});
