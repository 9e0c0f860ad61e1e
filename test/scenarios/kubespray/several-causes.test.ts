import { BUILT_IN_DATA } from "../../lab/data.ts";
import { awaitKubelets, DAMAGE_DATABASE, disabling, expectCauses } from "../../support/faults.ts";
import { expectProxies } from "../../support/kubespray.ts";
import { expectRepair, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "on a Kubespray cluster, damaged data, lost files and disabled units take one run",
  { kind: "kubespray" },
  async ({ lab, operator }) => {
    const [m1, m2, m3, w1] = lab.hosts;
    await manage(operator, lab.hosts);
    await lab.powerOffAll();
    await m1.run("rm /etc/ssl/etcd/ssl/{ca,member-m1,member-m1-key}.pem /etc/kubernetes/ssl/apiserver.key");
    await m2.run(DAMAGE_DATABASE);
    await m3.run(disabling("etcd", "kubelet"));
    await w1.run("rm /etc/kubernetes/kubelet-config.yaml");
    await lab.powerOnAll();
    await awaitKubelets(m1, m2);

    await expectCauses(operator, ["FileLost m1", "MemberDataDamaged m2", "UnitStopped m3", "FileLost w1"]);
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectProxies(lab, "nginx");
    await m3.run("systemctl is-enabled etcd && systemctl is-enabled kubelet");
  },
);
