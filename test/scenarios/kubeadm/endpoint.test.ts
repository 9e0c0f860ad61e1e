import { expect } from "vitest";
import { BUILT_IN_DATA, expectWorking } from "../../support/checks.ts";
import { expectForgotten, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const [OLD, NEW] = ["198.18.1.10", "198.18.1.11"];

scenario(
  "only the virtual address changes, and afterwards a node joins with kubeadm and an earlier token still works",
  { kind: "external" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const token = (await lab.kubectl(["create", "token", "default"])).trim();
    await operator.adopt([m1]);
    operator.edit((config) => (config["kubemend:endpoint"] = `${NEW}:6443`));
    expectSaid(await operator.up(), `the endpoint ${NEW}:6443 is up`);
    await Promise.all([expectForgotten(lab, [OLD]), operator.expectSettled()]);
    for (const master of lab.masters) expect(await master.run("ip address")).not.toContain(`${OLD}/`);

    const join = (await m1.run("kubeadm token create --print-join-command")).trim();
    expect(join).toContain(`kubeadm join ${NEW}:6443 `);
    const w2 = await lab.addHost("w2", "198.18.1.22");
    await w2.run(`timeout 90 ${join} --skip-phases=preflight`);
    expect(await w2.readFile("/etc/kubernetes/kubelet.conf")).toContain(`https://${NEW}:6443`);

    const login = `--server=https://${NEW}:6443 --certificate-authority=/etc/kubernetes/pki/ca.crt --token=${token}`;
    expect(await w2.run(`kubectl ${login} auth whoami`)).toContain("system:serviceaccount:default:default");
    await expectWorking(lab, BUILT_IN_DATA, { nodes: ["m1", "m2", "m3", "w1", "w2"] });
  },
);
