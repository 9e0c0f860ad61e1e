import { BUILT_IN_DATA } from "../../lab/data.ts";
import { PROXIES, writeProxyPod } from "../../lab/kinds/kubespray/proxy.ts";
import { expectProxies } from "../../support/kubespray.ts";
import { expectRefusal, expectRepair, manage } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const PROXY_OF = { kubespray: "nginx", "kubespray-stacked": "haproxy" } as const;

for (const [kind, proxy] of Object.entries(PROXY_OF))
  scenario(
    `Kubespray's only worker is wiped, and rejoins once it has been given its ${proxy} pod; the registry is a stand-in`,
    { kind },
    async ({ lab, operator }) => {
      const w1 = lab.host("w1");
      await manage(operator, lab.hosts);
      await w1.wipe();
      operator.declare(w1);
      await expectRefusal(operator, "nginx-proxy or haproxy", PROXIES.nginx.settings, PROXIES.haproxy.settings);

      await writeProxyPod(w1, lab.masters, proxy, { bare: true });
      await expectRepair(lab, operator, BUILT_IN_DATA);
      await expectProxies(lab, proxy);
    },
  );
