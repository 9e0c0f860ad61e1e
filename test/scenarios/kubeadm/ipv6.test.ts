import { expect } from "vitest";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const OLD = /2001:2:0:1:/;
const spelledOut = (address: string) => address.replace("2001:2:0:b::", "2001:0002:0000:000B:0:0:0:000").toUpperCase();

scenario(
  "every address of an IPv6 cluster changes, and is declared in another spelling",
  { kind: "ipv6", power: "off" },
  async ({ lab, operator }) => {
    await lab.powerOnAll(
      Object.fromEntries(lab.hosts.map(({ name, address }) => [name, address.replace(OLD, "2001:2:0:b:")])),
    );
    await operator.adopt(lab.hosts);
    for (const host of lab.hosts) operator.declare(host, { address: spelledOut(host.address) });
    operator.edit((config) => (config["kubemend:endpoint"] = `[${spelledOut(lab.host("lb").address)}]:6443`));
    expectSaid(await operator.preview(), "address: 2001:2:0:1::2 => 2001:2:0:b::2", "etcd has no quorum");

    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(await lab.kubectl(["get", "configmaps", "--all-namespaces", "-o=json"])).not.toMatch(OLD);
    const m2 = lab.host("m2");
    const names = await m2.run("openssl x509 -noout -ext subjectAltName -in /etc/kubernetes/pki/apiserver.crt");
    expect(names).toContain("IP Address:2001:2:0:B:0:0:0:2");
    expect(await m2.run("ip6tables-save")).not.toContain("kubemend");
    for (const host of lab.hosts) {
      expect(await host.run(`grep -rlsE '${OLD.source}' /etc /root /var/lib/kubelet/*.env || true`), host.name).toBe(
        "",
      );
    }
  },
);
