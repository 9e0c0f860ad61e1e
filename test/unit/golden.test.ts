// What users read, for incidents on paper. After a change that is meant, update with `npm test -- golden -u`.
import { expect, test } from "vitest";
import { describeFindings, describePlan } from "../../provider/plan/print.ts";
import { writeReport } from "../../provider/report/report.ts";
import { Cluster } from "./support/cluster.ts";
import { ETCD_MANIFEST, K } from "./support/kubeadm-files.ts";
import { kubeaszCluster, useKubeaszCertificates } from "./support/kubeasz-cluster.ts";
import { MovingCluster } from "./support/moving-cluster.ts";
import { OkdCluster } from "./support/okd-cluster.ts";
import { consentOffered } from "./support/plans.ts";
import { readingOf } from "./support/readings.ts";
import { Rke2Cluster } from "./support/rke2-cluster.ts";

useKubeaszCertificates();

const NETWORK = { network: { prefix: 24, gateway: "10.0.2.254" } };
const RESTORE = [{ restore: { file: "saved.db" } }, { snapshot: { hash: "5eed5eed", bytes: 1000, hosts: [] } }];
const INVENTORY = { inventory: { host: "m1.example.com", file: "/etc/ansible/hosts" } };

const movingAll = (cluster) =>
  cluster.move(
    Object.fromEntries(
      Object.entries(cluster.nodes).map(([name, { address }]) => [name, address.replace(".1.", ".2.")]),
    ),
  );

function consenting(cluster, settings = {}, more = {}) {
  return [cluster, { ...settings, acceptDataLoss: consentOffered(cluster.plan(settings, more)) }, more];
}

function kubeKey() {
  const cluster = new Cluster();
  for (const name of Object.keys(cluster.nodes).filter((one) => one !== "lb")) {
    const block = `# kubekey hosts BEGIN\n${cluster.read(name, "/etc/hosts").replace(/.*\n/, "")}# kubekey hosts END\n`;
    cluster.write(name, { "/etc/hosts": `127.0.0.1 localhost\n${block}` });
  }
  return cluster;
}

function kubeasz(count, change) {
  const { cluster, observed } = kubeaszCluster(count, change);
  return [cluster, {}, observed];
}

function withBackupManifest(cluster) {
  return cluster.write("master2", { [`${K}/manifests/etcd.yaml.bak`]: cluster.read("master2", ETCD_MANIFEST) });
}

const INCIDENTS = {
  "kubeadm-healthy": () => [new Cluster().adopt()],
  "kubeadm-first-run": () => [new Cluster()],
  "kubeadm-wiped-master": () => [new Cluster().wipe("master2")],
  "kubeadm-wiped-and-moved": () => [new Cluster().wipe("master1").move({ master1: "10.0.1.32" })],
  "kubeadm-all-moved": () => [movingAll(new Cluster())],
  "kubeadm-swap": () => [new Cluster().move({ master1: "10.0.1.2", master2: "10.0.1.1" })],
  "kubeadm-lone-master-moved": () => [movingAll(new Cluster({ masters: 1, balancer: false }))],
  "kubeadm-master-off": () => [new Cluster().powerOff("master3")],
  "kubeadm-master-replaced": () => [
    new Cluster().powerOff("master3").declare("master3", { state: "absent" }).add("master4", "10.0.1.4"),
  ],
  "kubeadm-master-leaves": () => [new Cluster().declare("master1", { state: "absent" })],
  "kubeadm-worker-joins": () => [
    new Cluster().add("worker2", "10.0.1.22", ["worker"]).declare("worker1", { labels: { rack: "a" } }),
  ],
  "kubeadm-lost-manifest": () => [new Cluster().write("master2", { [ETCD_MANIFEST]: "" })],
  "kubeadm-duplicate-manifest": () => [withBackupManifest(new Cluster())],
  "kubeadm-lost-quorum-refused": () => [new Cluster().wipe("master2").wipe("master3")],
  "kubeadm-lost-quorum": () => consenting(new Cluster().wipe("master2").wipe("master3")),
  "kubeadm-restore": () => consenting(new Cluster(), ...RESTORE),
  "kubeadm-no-host": () => [new Cluster().powerOff("master1", "master2", "master3", "worker1", "lb")],
  "kubeadm-live-move": () => [new MovingCluster().declareAll(), NETWORK],
  "kubeadm-live-move-vip": () => [
    new MovingCluster().withKeepalived("10.0.1.100").declareAll(),
    { ...NETWORK, endpoint: "10.0.2.100:6443" },
  ],
  "kubeadm-next-boot": () => [new MovingCluster().declareAll(), { network: { ...NETWORK.network, atNextBoot: true } }],
  "kubekey-wiped-master": () => [kubeKey().wipe("master2")],
  "kubekey-all-moved": () => [movingAll(kubeKey())],
  "kubeasz-grows": () => kubeasz(1, (cluster) => cluster.add("master2", "10.0.1.2").add("master3", "10.0.1.3")),
  "kubeasz-demotion": () => kubeasz(3, (cluster) => cluster.declare("master3", { roles: ["worker"] })),
  "rke2-deleted-server": () => [new Rke2Cluster().deleteNode("s1")],
  "rke2-all-moved": () => [movingAll(new Rke2Cluster())],
  "rke2-replaced-server": () => [
    new Rke2Cluster().absent("s1").add("s4", "10.0.1.4").add("a2", "10.0.1.22", ["worker"]),
  ],
  "rke2-lost-quorum": () => consenting(new Rke2Cluster().wipe("s2").wipe("s3")),
  "rke2-restore": () => consenting(new Rke2Cluster(), ...RESTORE),
  "okd-worker-joins": () => [new OkdCluster().add("w2", "10.0.1.22"), INVENTORY],
  "okd-wiped-master": () => [new OkdCluster().add("m2", "10.0.1.2", ["etcd", "control-plane"]), INVENTORY],
  "okd-master-leaves": () => [new OkdCluster().declare("m3", { state: "absent" }), INVENTORY],
  "okd-reservations": () => [new OkdCluster().declare("w1", { systemReserved: { cpu: "200m" } }), INVENTORY],
};

test.each(Object.keys(INCIDENTS))("the preview and the report of %s", async (name) => {
  const { spec, observed, plan } = readingOf(...INCIDENTS[name]());
  const report = writeReport("paper", spec, observed, plan).replace(/\d{4}-\d\d-\d\dT[\d:]+Z/, "TIME");
  const text = [describeFindings(plan), describePlan(plan, spec), report].filter(Boolean).join("\n\n");
  await expect(text).toMatchFileSnapshot(`../golden/${name}.txt`);
});
