import { expect } from "vitest";
import { VOLUME } from "../../lab/kinds/kubeasz/nfs.ts";
import { CLUSTER_FOLDER } from "../../lab/kinds/kubeasz/plan.ts";
import type { Lab } from "../../lab/lab.ts";
import { writeData } from "../../support/checks.ts";
import { migrateKubeasz } from "../../support/incidents.ts";
import { memberIds, savedByRuns } from "../../support/inspect.ts";
import {
  expectCacheTrue,
  expectPullAndLog,
  expectRosters,
  expectServing,
  leftovers,
  listExport,
} from "../../support/kubeasz.ts";
import { expectForgotten, expectRepair, expectSaid, markAbsent, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

/** As `ezctl kca-renew` leaves one. */
const STALE_CACHE = `${CLUSTER_FOLDER}/ssl-202601010000`;

async function identities(lab: Lab) {
  const { items } = JSON.parse(await lab.kubectl(["get", "nodes,pvc", "-o=json"]));
  const objects = items.map(({ metadata: { name, uid, labels }, spec }) => [name, uid, labels, spec.unschedulable]);
  return { objects, members: await memberIds(lab) };
}

scenario(
  "with no stack, a kubeasz cluster follows a migration with its registry and NFS, then gains and loses a worker",
  { kind: "kubeasz", main: true },
  async ({ lab, operator }) => {
    const [m1, w1, w2] = lab.hosts;
    const data = await writeData(lab);
    const before = await identities(lab);
    await m1.run(`mkdir ${STALE_CACHE}; cp ${CLUSTER_FOLDER}/ssl/etcd{.pem,-csr.json} ${STALE_CACHE}`);
    const old = Object.values(await migrateKubeasz(lab));
    await expect(listExport(w1, m1)).rejects.toThrow();
    expect.soft(await leftovers(lab, old)).toContain(`m1 /etc/kubernetes/ssl/etcd.pem:${old[0]}`);

    await operator.adopt(lab.hosts);
    expect
      .soft(Object.keys(operator.config["kubemend:nodes"]).sort())
      .toEqual(["198.18.1.113", "k8s-198-18-1-114", "m1"]);
    const result = await expectRepair(lab, operator, data);
    expect.soft(await savedByRuns([m1], "etcd-copy/member/snap/db")).not.toEqual([]);
    expect.soft(await identities(lab)).toEqual(before);
    await expectServing(lab);
    await expectRosters(lab, { masters: ["m1"], workers: ["w1", "w2"] });
    await expectCacheTrue(lab);
    expect.soft(await m1.readFile(`${CLUSTER_FOLDER}/config.yml`)).toContain(`nfs_server: "${m1.address}"`);
    const agent = await lab.kubectl(["get", "-n=kube-system", "daemonset/calico-node", "-o=jsonpath={.spec}"]);
    expect.soft(agent).toContain(`can-reach=${m1.address}`);
    expect.soft(await m1.readFile("/etc/exports")).toContain(` ${w2.address}/24(`);
    expect.soft(await w1.run(`getent hosts ${lab.nodeName(w2)}`)).toContain(w2.address);

    await expectForgotten(lab, old);
    expect.soft(await lab.kubectl(["get", "pv", VOLUME, "-o=yaml"])).not.toContain(old[0]);
    const left = await leftovers(lab, old);
    expect.soft(left.filter((line) => !line.includes(STALE_CACHE))).toEqual([]);
    if (left.length > 0) expectSaid(result, STALE_CACHE);

    const w3 = await lab.addHost("w3", "198.18.2.118");
    operator.declare(w3, WORKER);
    markAbsent(operator, lab.nodeName(w1));
    await expectRepair(lab, operator, data, { nodes: ["m1", "w2", "w3"] });
    await expectPullAndLog(lab, w3);
    await expectRosters(lab, { masters: ["m1"], workers: ["w2", "w3"] });
    expect.soft(await w1.run("systemctl is-active kubelet kube-proxy || true")).toBe("inactive\ninactive\n");
    expect.soft(w3.has("/etc/kubernetes/ssl/ca-key.pem")).toBe(false);
  },
);
