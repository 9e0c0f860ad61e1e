import { BUILT_IN_DATA } from "../../support/checks.ts";
import { awaitKubelets, DAMAGE_DATABASE, disabling, expectCauses } from "../../support/faults.ts";
import { expectRepair, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "on a kubeasz cluster, damaged data, lost files and disabled units take one run",
  { kind: "kubeasz-ha" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await manage(operator, lab.hosts);
    await lab.powerOffAll();
    await m1.run("cd /etc/kubernetes; rm ssl/{etcd,kubernetes-key}.pem; : >kube-scheduler.kubeconfig");
    await m2.run(DAMAGE_DATABASE);
    await m3.run(disabling("etcd", "kube-apiserver", "containerd"));
    await w1.run("rm /etc/kubernetes/kubelet.kubeconfig");
    await lab.powerOnAll();
    await awaitKubelets(m1, m2);

    await expectCauses(operator, ["FileLost m1", "MemberDataDamaged m2", "UnitStopped m3", "FileLost w1"]);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await m3.run("for unit in etcd kube-apiserver containerd; do systemctl is-enabled $unit; done");
  },
);
