import { BUILT_IN_DATA } from "../../support/checks.ts";
import { awaitKubelets, DAMAGE_DATABASE, disabling, expectCauses } from "../../support/faults.ts";
import { expectRepair, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "on a KubeKey cluster, damaged data, lost files, disabled units and a lost line of /etc/hosts take one run",
  { kind: "kubekey" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await manage(operator, lab.hosts);
    await lab.powerOffAll();
    await m1.run("rm -r /etc/ssl/etcd/ssl/{ca,member-m1,member-m1-key}.pem /etc/kubernetes/pki/apiserver.key");
    await m2.run(DAMAGE_DATABASE);
    await m3.run(disabling("etcd", "kubelet"));
    await m3.run("sed -i /lb.kubesphere.local/d /etc/hosts");
    await lab.powerOnAll();
    await awaitKubelets(m1, m2, w1);

    await expectCauses(operator, ["FileLost m1", "MemberDataDamaged m2", "UnitStopped m3", "HostsEntryLost m3"]);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await m3.run("systemctl is-enabled etcd && systemctl is-enabled kubelet && getent hosts lb.kubesphere.local");
  },
);
