import { expect, test } from "vitest";
import { DISTROS } from "../../../provider/distros/index.ts";
import { LEDGER_FILE } from "../../../provider/formats/ledger.ts";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { Cluster } from "../support/cluster.ts";
import { K } from "../support/kubeadm-files.ts";
import { stepsOf } from "../support/plans.ts";

test.each(DISTROS.supported)("$name makes a new etcd cluster, or says why not", ({ installer }) => {
  expect([installer.newCluster, installer.unsupported.newCluster?.found].filter(Boolean)).toHaveLength(1);
});

const MARKED = "127.0.0.1 localhost\n# kubekey hosts BEGIN\n# kubekey hosts END\n";

function adoptedAsKubeKey() {
  const cluster = new Cluster({ balancer: false });
  for (const name of Object.keys(cluster.nodes)) cluster.write(name, { "/etc/hosts": MARKED });
  cluster.adopt();
  for (const name of Object.keys(cluster.nodes)) cluster.write(name, { "/etc/hosts": "127.0.0.1 localhost\n" });
  return cluster;
}

function editLedgers(cluster, change) {
  for (const name of Object.keys(cluster.nodes))
    cluster.write(name, {
      [LEDGER_FILE]: JSON.stringify({ ...JSON.parse(cluster.read(name, LEDGER_FILE)), ...change }),
    });
  return cluster;
}

test("the ledger names the distribution once the files that show it are gone", () => {
  expect(adoptedAsKubeKey().observed().distro.name).toBe("KubeKey");
});

test("a host that has lost its manifests and its kubelet's kubeconfig is still read as the ledger says", () => {
  const cluster = adoptedAsKubeKey().write("master2", {
    [`${K}/kubelet.conf`]: "",
    [`${K}/manifests/kube-apiserver.yaml`]: "",
  });
  expect(cluster.observed().hosts.master2.layout.name).toBe("KubeKey");
});

test("another cluster's ledger does not", () => {
  expect(editLedgers(adoptedAsKubeKey(), { cluster: "another" }).observed().distro.name).toBe("kubeadm");
});

test("a ledger without the name is no change, and gets it with the next repair", () => {
  const cluster = editLedgers(new Cluster().adopt(), { distro: undefined });
  expect(cluster.plan().stages).toEqual([]);
  expect(stepsOf(cluster.wipe("master2").plan(), saveLedger).map(({ ledger }) => ledger.distro)).toEqual([
    "kubeadm",
    "kubeadm",
  ]);
});
