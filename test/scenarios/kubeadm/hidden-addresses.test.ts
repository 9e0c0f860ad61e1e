import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { COREFILE } from "../../lab/addons.ts";
import { SHELL_IMAGE } from "../../lab/system.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { authority, leaf } from "../../unit/support/pki.ts";

const [STORAGE, NEW_STORAGE] = ["198.18.3.50", "198.18.4.50"];
const PASSWORD = "correct-horse";
const SIZE = { storage: "1Gi" };
const NAMED = ["w1:/etc/shop.conf", "m1:/etc/registry/tls.crt", "secret/default/database", "deployment/default/shop"];

const settings = (address) =>
  Buffer.from(
    `\xEF\xBB\xBF# \xC5\xE4\xD6\xC3\r\nserver=${address}:80\r\nother=198.18.3.100\r\nallow=198.18.3.0/24`,
    "latin1",
  );

const object = (apiVersion, kind, place, rest) => {
  const [name, namespace] = place.split("/").reverse();
  return { apiVersion, kind, metadata: { name, namespace }, ...rest };
};

function workload(kind, place, variables, pod = {}) {
  const labels = { app: place.split("/")[1] };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  const containers = [{ name: "main", image: SHELL_IMAGE, command: ["sleep", "86400"], env }];
  const spec = { containers, terminationGracePeriodSeconds: 0, ...pod };
  return object("apps/v1", kind, place, {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

// The calico-node pods are stand-ins that only sleep. Nothing serves the volume, so its pod is never scheduled.
function objectsNaming(master) {
  const volume = { accessModes: ["ReadWriteMany"], storageClassName: "nfs" };
  const mounting = {
    nodeSelector: { disk: "nfs" },
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
  };
  return [
    object("v1", "PersistentVolume", "data", {
      spec: {
        ...volume,
        capacity: SIZE,
        persistentVolumeReclaimPolicy: "Delete",
        nfs: { server: STORAGE, path: "/data" },
      },
    }),
    object("v1", "PersistentVolumeClaim", "default/data", { spec: { ...volume, resources: { requests: SIZE } } }),
    object("storage.k8s.io/v1", "StorageClass", "nfs", {
      provisioner: "example.com/nfs",
      parameters: { server: STORAGE },
    }),
    object("v1", "ConfigMap", "kube-system/calico-config", { data: { etcd_endpoints: `https://${master}:2379` } }),
    object("v1", "ConfigMap", "kube-system/coredns", {
      data: { Corefile: `${COREFILE}example.test {\n  forward . ${STORAGE}\n}\n` },
    }),
    object("v1", "Service", "default/files", { spec: { externalIPs: [master], ports: [{ port: 2049 }] } }),
    object("v1", "Endpoints", "default/files", {
      subsets: [{ addresses: [{ ip: STORAGE }], ports: [{ port: 2049 }] }],
    }),
    object("v1", "Secret", "default/database", { stringData: { url: `postgres://shop:${PASSWORD}@${STORAGE}/shop` } }),
    workload("DaemonSet", "kube-system/calico-node", { IP_AUTODETECTION_METHOD: `can-reach=${master}` }),
    workload("Deployment", "default/shop", { REGISTRY: master }),
    workload("Deployment", "default/uploads", {}, mounting),
  ];
}

scenario(
  "the nodes and a storage server move: objects follow, and what else holds an old address is rewritten on request",
  { kind: "lone" },
  async ({ lab, operator }) => {
    const [m1, w1] = [lab.host("m1"), lab.host("w1")];
    const get = async (...args) => JSON.parse(await lab.kubectl(["get", ...args, "-o=json"]));
    const podsOf = async (app) => (await get("pods", "-A", `-l=app=${app}`)).items;
    const setUp = (change) => operator.edit((config) => Object.assign(config, change));
    const ca = authority("registry");
    const items = objectsNaming(m1.address);
    await lab.kubectl(["apply", "--validate=false", "-f", "-"], {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    });
    await lab.kubectl(["annotate", "node", "w1", `flannel.alpha.coreos.com/public-ip-overwrite=${w1.address}`]);
    await m1.run("mkdir /etc/registry");
    const pki = {
      "ca.crt": ca.certificate,
      "ca.key": ca.key,
      "tls.crt": leaf(ca, "/CN=registry", ["registry", m1.address]).certificate,
    };
    for (const [name, pem] of Object.entries(pki)) await m1.writeFile(`/etc/registry/${name}`, pem);
    await w1.writeFile("/opt/shop.conf", settings(m1.address));
    await w1.writeFile("/etc/unnamed.conf", `${STORAGE}\n`);
    await w1.run("ln -s /opt/shop.conf /etc/shop.conf");

    await operator.adopt([m1]);
    expectSaid(
      await operator.kubemend("find", m1.address),
      /m1:\/etc\/kubernetes\/pki\/apiserver.crt +follows +a certificate/,
      /w1:\/etc\/shop.conf +on request +line 2/,
      /service\/default\/files +follows +externalIPs/,
      /deployment\/default\/shop +on request/,
    );
    await lab.kubectl(["wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound"]);
    const [claim, [uploads]] = [await get("pvc", "data"), await podsOf("uploads")];

    setUp({ "kubemend:moved": { [STORAGE]: NEW_STORAGE } });
    const live = await operator.preview();
    expectSaid(
      live,
      `persistentvolume/data (made again): server ${STORAGE} => ${NEW_STORAGE}`,
      "- secret/default/database",
    );

    await Promise.all([m1.run("sync"), w1.run("sync")]);
    const old = await moveEveryHost(lab);
    operator.declareAll();
    setUp({ "kubemend:endpoint": `${m1.address}:6443` });
    const up = await operator.up();
    expectSaid(
      up,
      "once the API answers, look for objects",
      "The search skipped files that are binary",
      `node/w1: flannel.alpha.coreos.com/public-ip-overwrite ${old.w1} => ${w1.address}`,
      `pod/default/${uploads.metadata.name} (persistentvolume/data)`,
    );
    const followed = "pv/data sc/nfs service/files endpoints/files node/w1".split(" ");
    const now = JSON.stringify([
      await get(...followed),
      await get("-n=kube-system", "cm/calico-config", "cm/coredns", "ds/calico-node"),
    ]);
    expect.soft(now.match(/198\.18\.3\.\d+/g)).toBeNull();
    expect.soft(await get("pv", "data")).toMatchObject({
      spec: { nfs: { server: NEW_STORAGE }, persistentVolumeReclaimPolicy: "Delete" },
    });
    expect.soft(await get("pvc", "data")).toMatchObject({
      metadata: { uid: claim.metadata.uid },
      status: { phase: "Bound" },
    });

    const listed = await operator.expectSettled();
    expectSaid(
      listed,
      ...NAMED.map((place) => `- ${place}  #`),
      "w1:/etc/shop.conf: 198.18.3.0/24",
      uploads.metadata.name,
    );

    setUp({ "kubemend:rewrite": NAMED, "kubemend:restartPods": true });
    const rewritten = await expectRepair(lab, operator, BUILT_IN_DATA);
    for (const { output } of [live, up, listed, rewritten]) expect.soft(output).not.toContain(PASSWORD);
    expect
      .soft(await w1.run("test -L /etc/shop.conf && base64 -w0 /opt/shop.conf"))
      .toBe(settings(m1.address).toString("base64"));
    expect
      .soft(await w1.run("base64 -w0 /var/lib/kubemend/runs/*/files/etc/shop.conf"))
      .toBe(settings(old.m1).toString("base64"));
    expect.soft(await w1.readFile("/etc/unnamed.conf")).toBe(`${STORAGE}\n`);
    const certificate = new X509Certificate(await m1.readFile("/etc/registry/tls.crt"));
    expect.soft(certificate.subjectAltName).toBe(`DNS:registry, IP Address:${m1.address}`);
    expect.soft(certificate.verify(new X509Certificate(ca.certificate).publicKey)).toBe(true);
    expect
      .soft(atob((await get("secret", "database")).data.url))
      .toBe(`postgres://shop:${PASSWORD}@${NEW_STORAGE}/shop`);
    expect.soft((await podsOf("uploads")).map(({ metadata }) => metadata.uid)).not.toContain(uploads.metadata.uid);
    const running = async (app) =>
      (await podsOf(app)).map(({ spec, status }) => [spec.containers[0].env[0].value, status.phase]);
    await waitFor(
      "the pods with the new addresses",
      async () => {
        expect(await running("calico-node")).toEqual([[`can-reach=${m1.address}`, "Running"]]);
        expect(await running("shop")).toEqual([[m1.address, "Running"]]);
      },
      { seconds: 30 },
    );
  },
);
