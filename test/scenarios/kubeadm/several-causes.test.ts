import { expect } from "vitest";
import { writeData } from "../../support/checks.ts";
import { DAMAGE_DATABASE, disabling, expectCauses, MANIFESTS } from "../../support/faults.ts";
import { inNextSubnet } from "../../support/incidents.ts";
import { about, expectFailure, expectRefusal, expectRepair, expectSaid, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "unrelated causes on every host, and a move, with the API down, take one run",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1, lb] = lab.hosts;
    const data = await writeData(lab);
    await lab.kubectl(["taint", "node", "w1", "kept=yes:PreferNoSchedule"]);
    await manage(operator, lab.hosts);
    const ids = await lab.etcdctl(["member", "list"]);
    await lab.kubectl(["delete", "node", "w1"]);

    await lab.powerOffAll();
    await m1.run("rm -r /etc/kubernetes/pki");
    await m2.run(DAMAGE_DATABASE);
    await m3.run(`${disabling("kubelet", "containerd")}; echo renamed >/etc/hostname`);
    await w1.run("rm /var/lib/kubelet/pki/kubelet-client-*");
    await lb.run(disabling("haproxy"));
    await lab.powerOnAll(Object.fromEntries(lab.hosts.map((host) => [host.name, inNextSubnet(host.address)])));
    operator.declareAll();

    const causes = ["FileLost m1", "MemberDataDamaged m2", "UnitStopped m3", "HostNameChanged m3", "FileLost w1"];
    await expectCauses(operator, [...causes, "BalancerDown lb", "AddressChanged"]);
    expectSaid(await expectRepair(lab, operator, data), "  - so: The Kubernetes API is down.");
    const after = await lab.etcdctl(["member", "list"]);
    for (const [id] of ids.matchAll(/^\w+(?=, started, m[13],)/gm)) expect(after).toContain(id);
    expect(await lab.kubectl(["get", "node", "w1", "-o=jsonpath={.spec.taints}"])).toContain('"kept"');
    await m3.run('systemctl is-enabled kubelet && systemctl is-enabled containerd && [ "$(cat /etc/hostname)" = m3 ]');
    await lb.run("systemctl is-enabled haproxy");
  },
);

scenario(
  "a wait ends as soon as a fault that another had hidden shows",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await m1.run(
      `${disabling("kubelet")}; sed -i 's/--allow-privileged/--allow-privilege/' ${MANIFESTS}/kube-apiserver.yaml`,
    );
    await lab.powerOnAll();
    await operator.adopt(lab.hosts);
    expectFailure(await operator.try.up(), /Stopped waiting for the API server on m1.*unknown flag: --allow-privilege/);
    await expectRefusal(operator, about("m1", "kube-apiserver does not start with line"), "Correct that line");
  },
);
