import { expect, test } from "vitest";
import { backUp } from "../../../provider/operations/etcd/back-up.ts";
import { Cluster } from "../support/cluster.ts";
import { consentOffered, stepsOf } from "../support/plans.ts";

const restore = { file: "saved.db" };
const snapshot = { hash: "5eed5eed", bytes: 1000, hosts: [] };

function restoring(cluster, observed = {}) {
  const acceptDataLoss = consentOffered(cluster.plan({ restore }, { snapshot }));
  return cluster.plan({ restore, acceptDataLoss }, { snapshot, ...observed });
}

test("a restore first copies data that belongs to no member it can name", () => {
  const cluster = new Cluster().wipe("master3");
  for (const name of ["master1", "master2"]) cluster.machines[name].data = undefined;
  cluster.machines.master1.traits = { dataFault: "the write-ahead log in /var/lib/etcd/member/wal cannot be read" };
  expect(stepsOf(restoring(cluster), backUp)).toMatchObject([{ node: "master1", by: "copy" }]);
});

test("a restore is refused if the host that unpacks it lacks etcd's tools, and not for any other host", () => {
  const lacking = (node) => ({ missingEtcdTools: [{ node, found: "podman is not installed." }] });
  expect(restoring(new Cluster(), lacking("master1")).refusals).toEqual(lacking("master1").missingEtcdTools);
  expect(restoring(new Cluster(), lacking("master2")).refusals).toEqual([]);
});
