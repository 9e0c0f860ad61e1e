import * as fc from "fast-check";
import { expect, test } from "vitest";
import { saveLedger } from "../../../provider/operations/host/save-ledger.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { forAll, some } from "../support/arbitraries.ts";
import { Cluster, HAPROXY } from "../support/cluster.ts";
import { API_MANIFEST, ETCD_MANIFEST, K } from "../support/kubeadm-files.ts";
import { is } from "../support/plans.ts";

const NODES = { master1: "10.0.1.1", master2: "10.0.1.2", master3: "10.0.1.3", worker1: "10.0.1.21" };
const FILES = ["/etc/hosts", HAPROXY, API_MANIFEST, ETCD_MANIFEST, `${K}/kubelet.conf`, `${K}/scheduler.conf`];

const writesOf = (plan) => {
  expect([...plan.refusals, ...plan.holds]).toEqual([]);
  return plan.stages.flat().filter((one) => is(one, updateHost, saveLedger));
};

const filesOf = (cluster) =>
  Object.entries(cluster.machines).flatMap(([name, { files }]) =>
    FILES.filter((path) => path in files).map((path) => ({ name, path, content: files[path] })),
  );

test("wherever a move is cut short, the next run leaves every file moved exactly once", () => {
  const addresses = some([...Object.values(NODES), "10.0.2.1", "10.0.2.2"], 4);
  const check = ({ addresses, cuts }) => {
    const cluster = new Cluster().adopt();
    const map = Object.fromEntries(Object.values(NODES).map((old, index) => [old, addresses[index]]));
    const wanted = filesOf(cluster).map((file) => ({
      ...file,
      content: file.content.replace(/\d+(\.\d+){3}/g, (address) => map[address] ?? address),
    }));
    cluster.move(Object.fromEntries(Object.entries(NODES).map(([name, old]) => [name, map[old]])));
    for (const cut of [...cuts, Infinity]) {
      // The last write closes the ledger, which a run does only after etcd has followed.
      for (const step of writesOf(cluster.plan()).slice(0, -1).slice(0, cut)) cluster.perform(step);
    }
    expect(filesOf(cluster)).toEqual(wanted);
  };
  return forAll(
    { addresses, cuts: fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1, maxLength: 2 }) },
    check,
    0.15,
  );
});
