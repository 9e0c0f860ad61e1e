import { expect } from "vitest";
import { expectNoneLost, expectWorking, writeData, writeLoad } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { memberIds, nodeIds } from "../../support/inspect.ts";
import { expectCacheTrue, expectPullAndLog, expectRosters, leftovers } from "../../support/kubeasz.ts";
import {
  expectForgotten,
  expectRepair,
  expectSaid,
  expectUntouched,
  manage,
  markAbsent,
  MASTER,
  replacementOf,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const AS_BUILT = { masters: ["m1", "m2", "m3"], workers: ["w1"] };

scenario(
  "a kubeasz master comes back from a bare OS, then another joins as the first one leaves",
  { kind: "kubeasz-ha" },
  async ({ lab, operator }) => {
    const [m1, , m3] = lab.masters;
    const data = await writeData(lab);
    const nodes = await nodeIds(lab);
    await expectUntouched(lab.hosts, () => manage(operator, [m1, lab.host("deploy")]), { except: "kubemend" });
    expect.soft(operator.config["kubemend:nodes"].deploy.roles ?? []).toEqual([]);

    await m3.wipe();
    operator.declare(m3);
    expectSaid(await operator.preview(), "m3 is blank", replacementOf("EtcdMember", "m3"));
    await expectRepair(lab, operator, data);
    expect.soft(await nodeIds(lab)).toBe(nodes);
    await expectRosters(lab, AS_BUILT);

    // The administrator's kubeconfig names m1, and has to follow.
    const m4 = await lab.addHost("m4", "198.18.1.4");
    operator.declare(m4, MASTER);
    markAbsent(operator, "m1");
    const masters = ["m2", "m3", "m4"];
    await expectRepair(lab, operator, data, { masters });
    await expectRosters(lab, { ...AS_BUILT, masters });
    await expectForgotten(lab, [m1.address]);
    expect.soft(await m1.run("systemctl is-active etcd kube-apiserver kubelet || true")).toBe("inactive\n".repeat(3));

    await m4.reboot();
    await expectWorking(lab, data, { masters });
    await Promise.all([m3, m4].map((host) => expectPullAndLog(lab, host)));
  },
);

scenario(
  "every address of a kubeasz cluster with three masters changes under a write load, the deploy host's too",
  { kind: "kubeasz-ha" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    const identities = () => Promise.all([memberIds(lab), nodeIds(lab)]);
    const before = await identities();
    const load = await writeLoad(lab);
    const old = Object.values(await moveEveryHost(lab));

    await operator.adopt(lab.hosts);
    await expectRepair(lab, operator, data);
    await expectNoneLost(lab, load);
    expect.soft(await identities()).toEqual(before);
    await expectRosters(lab, AS_BUILT);
    await expectCacheTrue(lab);
    await expectPullAndLog(lab, lab.host("w1"));
    await expectForgotten(lab, old);
    expect.soft(await leftovers(lab, old)).toEqual([]);
  },
);
