import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { objectPath, placeOf } from "../../../provider/formats/objects/kinds.ts";
import { listObjects, listStashes } from "../../../provider/observe/scan/objects.ts";
import { restartPods } from "../../../provider/operations/api/restart-pods.ts";
import { rewriteNamedObjects } from "../../../provider/operations/api/rewrite-named-objects.ts";
import { rewriteObjects } from "../../../provider/operations/api/rewrite-objects.ts";
import { scratchFolder } from "../../unit/support/scratch.ts";
import { Killed, localRun } from "../support/local-run.ts";
import { eventually, realApi } from "../support/real-api.ts";

vi.setConfig({ testTimeout: 120_000 });
const folder = scratchFolder();
const cluster = realApi(folder);
const { create, read } = cluster;

const SYSTEM = "kube-system";
const SIZE = { storage: "1Gi" };
// Later than any object of these tests is made.
let lastMove = Math.floor(Date.now() / 1000) + 3600;
const move = (map, { endpoint, ...rest } = {}) => ({
  moves: [{ id: ++lastMove, map, endpoint }],
  nodeChanges: { joined: [], left: [], nodeList: [] },
  nodes: {},
  ...rest,
});
const swap = (left, right, rest) => move({ [left]: right, [right]: left }, rest);
const follow = async (step, options, operation = rewriteObjects) => {
  const run = localRun(cluster, folder, options);
  await operation.run(run, step);
  return run;
};
const killed = (step, writes, operation) =>
  follow(step, { writes }, operation).then(
    () => false,
    (error) => error instanceof Killed || Promise.reject(error),
  );
const workload = (name, container = {}, pod = {}) => ({
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name, image: "image", ...container }], ...pod },
    },
  },
});
const podsOf = (namespace, app) =>
  listObjects(cluster.api, { kind: "Pod", namespace }, { labelSelector: `app=${app}` });
const variables = (values) => ({ env: Object.entries(values).map(([name, value]) => ({ name, value })) });

async function boundVolume(name, source, metadata = {}) {
  const shared = { accessModes: ["ReadWriteMany"], storageClassName: name };
  const volume = await create(
    "PersistentVolume",
    { name, annotations: { "pv.kubernetes.io/provisioned-by": "example.com/storage" }, ...metadata },
    { spec: { ...shared, ...source, capacity: SIZE, persistentVolumeReclaimPolicy: "Delete" } },
  );
  await eventually(async () => expect((await read(volume)).status.phase).toBe("Available"), 60_000);
  const claim = await create(
    "PersistentVolumeClaim",
    { namespace: "default", name },
    { spec: { ...shared, volumeName: name, resources: { requests: SIZE } } },
  );
  await eventually(async () => {
    // The binder often misses a new claim until its next round.
    await cluster.api.patch(objectPath(claim), { metadata: { labels: { poked: `${Date.now()}` } } });
    expect((await read(claim)).status.phase).toBe("Bound");
  });
  return { volume: await read(volume), claim: await read(claim) };
}

/** Every state that a volume has been in since it was read. */
async function historyOf({ metadata: { name, resourceVersion } }) {
  const query = `watch=1&timeoutSeconds=1&resourceVersion=${resourceVersion}&fieldSelector=metadata.name=${name}`;
  const events = await cluster.api.call("GET", `/api/v1/persistentvolumes?${query}`);
  return events
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

async function expectNeverReclaimable(volume) {
  const events = await historyOf(volume);
  expect(events.filter(({ type }) => type === "DELETED")).not.toEqual([]);
  const going = events.filter(
    ({ type, object }) => type === "DELETED" || object.metadata.deletionTimestamp || object.status.phase !== "Bound",
  );
  expect(new Set(going.map(({ object }) => object.spec.persistentVolumeReclaimPolicy))).toEqual(new Set(["Retain"]));
}

describe("a volume with the policy Delete", () => {
  test("survives a kill after any write, follows a swap once, and is bound to the same claim", async () => {
    const checks = [];
    let writes = 0;
    for (let dead = true; dead;) {
      const [old, next] = [`10.1.${++writes}.1`, `10.1.${writes}.2`];
      const finalizers = ["external-provisioner.volume.kubernetes.io/finalizer"];
      const { volume, claim } = await boundVolume(
        `kill-${writes}`,
        { nfs: { server: old, path: "/data" } },
        { finalizers },
      );
      const step = swap(old, next);
      dead = await killed(step, writes);
      if (!(await read(volume))) await eventually(async () => expect((await read(claim)).status.phase).toBe("Lost"));
      await follow(step);

      const [after, claimAfter] = await Promise.all([read(volume), read(claim)]);
      expect(after.spec).toEqual({ ...volume.spec, nfs: { server: next, path: "/data" } });
      expect(after.metadata.finalizers).toEqual(volume.metadata.finalizers);
      expect(after.metadata.annotations).toEqual({ ...volume.metadata.annotations, "kubemend.io/move": `${lastMove}` });
      expect([after.status.phase, claimAfter.status.phase]).toEqual(["Bound", "Bound"]);
      expect(claimAfter.metadata).toMatchObject({ uid: claim.metadata.uid });
      expect(claimAfter.metadata.annotations).toEqual(claim.metadata.annotations);
      expect(await listStashes(cluster.api)).toEqual([]);
      checks.push(expectNeverReclaimable(volume));
    }
    await Promise.all(checks);
    expect(writes).toBeGreaterThan(7);
  });

  test("is kept if its claim is deleted while it is gone, and follows a further move", async () => {
    const { volume, claim } = await boundVolume("orphan", { nfs: { server: "10.2.0.1", path: "/data" } });
    const first = move({ "10.2.0.1": "10.2.0.2" });
    await killed(first, 5);
    expect(await read(volume)).toBeUndefined();
    await cluster.api.delete(objectPath(claim));
    await eventually(async () => expect(await read(claim)).toBeUndefined());

    const { said } = await follow({ ...first, moves: [...first.moves, ...swap("10.2.0.2", "10.2.0.3").moves] });
    expect((await read(volume)).spec).toMatchObject({
      nfs: { server: "10.2.0.3" },
      persistentVolumeReclaimPolicy: "Retain",
    });
    expect(said.join()).toContain("persistentvolume/orphan has lost its claim");
    await expectNeverReclaimable(volume);
  });

  test("is not deleted if the API would not take it back", async () => {
    const { volume } = await boundVolume("barred", { nfs: { server: "10.3.0.1", path: "/data" } });
    const post = (plural, spec) =>
      cluster.api.call("POST", `/apis/admissionregistration.k8s.io/v1/${plural}`, {
        body: { metadata: { name: "bar" }, spec },
      });
    const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["persistentvolumes"] };
    await post("validatingadmissionpolicies", {
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: "object.metadata.name != 'barred'", message: "no such volumes" }],
    });
    await post("validatingadmissionpolicybindings", { policyName: "bar", validationActions: ["Deny"] });
    await eventually(() =>
      expect(create("PersistentVolume", { name: "barred" }, { spec: volume.spec })).rejects.toThrow("no such"),
    );

    await expect(follow(move({ "10.3.0.1": "10.3.0.2" }))).rejects.toThrow(/barred stays as it is.*no such volumes/);
    expect(await read(volume)).toEqual(volume);
  });
});

test("storage follows in every field that holds a server, and a Node's name stays", async () => {
  const [old, next] = ["10.4.0.1", "10.4.0.2"];
  const terms = [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [old] }] }];
  const nodeAffinity = { required: { nodeSelectorTerms: terms } };
  const sources = (server) => ({
    iscsi: {
      iscsi: {
        targetPortal: `${server}:3260`,
        portals: [server, "10.4.0.11"],
        iqn: `iqn.2001-04.com.example:${old}`,
        lun: 1,
      },
    },
    nfs: {
      csi: {
        driver: "nfs.csi.k8s.io",
        volumeHandle: `${server}#a#`,
        volumeAttributes: { server, share: `/by/${old}` },
      },
    },
    opaque: {
      csi: { driver: "example.com", volumeHandle: old, volumeAttributes: { portal: server, "example.com/node": old } },
      nodeAffinity,
    },
    local: { local: { path: "/data" }, nodeAffinity },
  });
  const made = await Promise.all(Object.entries(sources(old)).map(([name, source]) => boundVolume(name, source)));
  const marks = { "storageclass.kubernetes.io/is-default-class": "true" };
  const settings = (server) => ({
    provisioner: "nfs.csi.k8s.io",
    parameters: { server },
    mountOptions: [`addr=${server}`],
  });
  const storageClass = await create("StorageClass", { name: "shared", annotations: marks }, settings(old));

  const run = await follow(move({ [old]: next }));
  for (const { volume } of made) expect((await read(volume)).spec).toMatchObject(sources(next)[volume.metadata.name]);
  expect(await read(made[3].volume)).toEqual(made[3].volume);
  expect(await read(storageClass)).toMatchObject({ ...settings(next), metadata: { annotations: marks } });
  expect(run.said).toContain(
    `  storageclass/shared (made again): server ${old} => ${next}; mountOptions ${old} => ${next}`,
  );
  const backup = JSON.parse(readFileSync(`${run.folder}/objects/persistentvolume.cluster.iscsi.json`, "utf8"));
  expect(backup).toEqual(made[0].volume);
  expect(readdirSync(`${run.folder}/objects`)).toContain("storageclass.cluster.shared.json");
});

test("the network's objects follow a swap once however often the run is killed, and the agents restart", async () => {
  const [a, b] = ["10.5.0.1", "10.5.0.2"];
  const inDefault = (name, rest) => ({ namespace: "default", name, ...rest });
  const pins = (address) => ({
    "flannel.alpha.coreos.com/public-ip-overwrite": address,
    "projectcalico.org/IPv4Address": `${address}/24`,
  });
  const node = (name, address, annotations) =>
    create(
      "Node",
      { name, annotations, labels: { "kubernetes.io/hostname": name } },
      { status: { addresses: [{ type: "InternalIP", address }] } },
    );
  const calico = (address) => ({
    etcd_endpoints: `https://${address}:2379`,
    cni_network_config: `{\n  "etcd_endpoints": "https://${address}:2379"\n}`,
  });
  const agent = (address) =>
    workload("calico-node", {
      image: `${a}:5000/node`,
      ...variables({ IP_AUTODETECTION_METHOD: `can-reach=${address}` }),
    });
  const subsets = (ip) => ({ subsets: [{ addresses: [{ ip, nodeName: a }], ports: [{ port: 80 }] }] });
  const service = (address) => ({ spec: { selector: { app: "web" }, externalIPs: [address], ports: [{ port: 80 }] } });
  const slice = (address) => ({ addressType: "IPv4", endpoints: [{ addresses: [address], nodeName: a }] });
  const corefile = (address) => ({
    data: { Corefile: `.:53 {\n  hosts { ${address} registry }\n  forward . 10.5.0.11\n}\n` },
  });
  const applied = (address) => ({
    "kubectl.kubernetes.io/last-applied-configuration": `${JSON.stringify(service(address))}\n`,
  });
  const managed = { "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io" };
  const cases = [
    [await node(a, b, pins(a)), { metadata: { annotations: pins(b), labels: { "kubernetes.io/hostname": a } } }],
    [await node("refreshed", a, pins(a)), { metadata: { annotations: pins(a) } }],
    [await create("ConfigMap", { namespace: SYSTEM, name: "calico-config" }, { data: calico(a) }), { data: calico(b) }],
    [await create("ConfigMap", { namespace: SYSTEM, name: "coredns" }, corefile(b)), corefile(a)],
    [await create("ConfigMap", inDefault("coredns"), corefile(b)), corefile(b)],
    [await create("DaemonSet", { namespace: SYSTEM, name: "calico-node" }, agent(a)), agent(b)],
    [
      await create("Service", inDefault("web", { annotations: applied(a) }), service(a)),
      { ...service(b), metadata: { annotations: applied(b) } },
    ],
    [await create("Endpoints", inDefault("web"), subsets(a)), subsets(a)],
    [await create("Endpoints", inDefault("kubernetes"), subsets(a)), subsets(a)],
    [await create("Endpoints", inDefault("database"), subsets(a)), subsets(b)],
    [await create("EndpointSlice", inDefault("by-hand"), slice(a)), slice(b)],
    [await create("EndpointSlice", inDefault("managed", { labels: managed }), slice(a)), slice(a)],
  ];
  await create("DaemonSet", { namespace: SYSTEM, name: "kube-flannel-ds" }, workload("flannel"));
  const dns = await create("Deployment", { namespace: SYSTEM, name: "coredns" }, workload("coredns"));
  const agents = async () => {
    const pods = [...(await podsOf(SYSTEM, "calico-node")), ...(await podsOf(SYSTEM, "flannel"))];
    return pods.map(({ metadata }) => metadata.annotations?.["kubemend.io/restarted-for"]);
  };
  await eventually(async () => expect(await agents()).toHaveLength(4));

  const step = swap(a, b, { nodes: { [a]: b, refreshed: a } });
  while (await killed(step, 2));
  for (const [object, wanted] of cases) expect(await read(object)).toMatchObject(wanted);
  await eventually(async () => expect(await agents()).toEqual(Array(4).fill(`${lastMove}`)));
  expect(await read(dns)).toMatchObject({ metadata: { generation: 2 } });
  expect((await follow(step)).said).toEqual([]);

  const member = (name, address) => ({ name, address, role: "etcd" });
  const [stays, joins] = [member("m1", b), member("m2", "10.5.0.3")];
  await follow(move({}, { nodeChanges: { joined: [joins], left: [], nodeList: [stays, joins] } }));
  expect((await read(cases[2][0])).data).toEqual(calico(`${b}:2379,https://10.5.0.3`));
  await follow(move({}, { nodeChanges: { joined: [], left: [stays], nodeList: [joins] } }));
  expect((await read(cases[2][0])).data).toEqual(calico("10.5.0.3"));
  expect(await read(dns)).toMatchObject({ metadata: { generation: 2 } });
});

test("Cilium's host and port follow a new endpoint", async () => {
  const dialling = (host, port) =>
    workload("cilium", variables({ KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port }));
  const operator = await create(
    "Deployment",
    { namespace: SYSTEM, name: "cilium-operator" },
    dialling("10.6.0.1", "6443"),
  );
  const settings = (endpoint) => ({ data: { "k8s-api-server-urls": `https://${endpoint}` } });
  const config = await create("ConfigMap", { namespace: SYSTEM, name: "cilium-config" }, settings("10.6.0.1:6443"));
  await follow(move({ "10.6.0.1": "10.6.0.2" }, { endpoint: { from: "10.6.0.2:6443", to: "api.example:8443" } }));
  expect(await read(operator)).toMatchObject(dialling("api.example", "8443"));
  expect(await read(config)).toMatchObject(settings("api.example:8443"));
});

test("pods that mount the old address are named, and restarted on request unless nothing would bring them back", async () => {
  await boundVolume("mounted", { nfs: { server: "10.7.0.1", path: "/data" } });
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "mounted" } }];
  const mounting = workload("db", {}, { volumes });
  await create("StatefulSet", { namespace: "default", name: "db" }, mounting);
  const bare = await create("Pod", { namespace: "default", name: "bare" }, { spec: mounting.spec.template.spec });
  const uid = () => eventually(async () => (await podsOf("default", "db"))[0].metadata.uid);
  const before = await uid();
  // The API keeps times in whole seconds.
  await sleep(1000);

  const { said } = await follow(move({ "10.7.0.1": "10.7.0.2" }));
  expect(said.join("\n")).toMatch(
    /pod\/default\/db-0 \(persistentvolume\/mounted\)\s+Restart them[^]*pod\/default\/bare/,
  );
  expect(await uid()).toBe(before);

  await restartPods.run(localRun(cluster, folder, { restartPods: true }), { addresses: [] });
  const after = await uid();
  expect(after).not.toBe(before);
  await restartPods.run(localRun(cluster, folder, { restartPods: true }), { addresses: [] });
  expect([await uid(), (await read(bare)).metadata.uid]).toEqual([after, bare.metadata.uid]);
});

test("named objects follow a swap once through any kill, an immutable one too, and the others stay", async () => {
  const [a, b] = ["10.8.0.1", "10.8.0.2"];
  const named = (name) => ({ namespace: "default", name });
  const secret = (address) => ({
    immutable: true,
    data: { url: btoa(`\xC5\xE4 pass@${address}\r\n`), blob: btoa(`\0 ${a}`) },
  });
  const shop = (address) => workload("shop", { image: `${address}:5000/shop` }, { nodeName: a });
  const cases = [
    [await create("Secret", named("sealed"), secret(a)), secret(b)],
    [await create("Deployment", named("shop"), shop(a)), shop(b)],
    [await create("ConfigMap", named("settings"), { data: { name: b } }), { data: { name: a } }],
    [await create("ConfigMap", named("unnamed"), { data: { name: b } }), { data: { name: b } }],
  ];
  const step = {
    places: cases.slice(0, 3).map(([one]) => placeOf(one)),
    maps: { abandoned: {}, moves: swap(a, b).moves },
  };
  // A dry run counts as a write, so the allowance has to grow.
  for (let writes = 1; await killed(step, writes, rewriteNamedObjects); writes++);
  for (const [object, wanted] of cases) expect(await read(object)).toMatchObject(wanted);
  expect(await listStashes(cluster.api)).toEqual([]);
});
