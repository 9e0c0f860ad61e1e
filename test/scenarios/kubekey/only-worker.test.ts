import { HAPROXY_CONFIG, HAPROXY_MANIFEST, writeHaproxyPod } from "../../lab/kinds/kubekey/haproxy.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { expectHaproxyPod } from "../../support/kubekey.ts";
import { expectRefusal, expectRepair, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "KubeKey's only worker is wiped, and rejoins once it has been given its haproxy pod; the registry is a stand-in",
  { kind: "kubekey" },
  async ({ lab, operator }) => {
    const w1 = lab.host("w1");
    await manage(operator, lab.hosts);
    await w1.wipe();
    operator.declare(w1);
    await expectRefusal(operator, HAPROXY_CONFIG, HAPROXY_MANIFEST);

    await writeHaproxyPod(w1, lab.masters, { bare: true });
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectHaproxyPod(lab, w1);
  },
);
