import { expect } from "vitest";
import { ageCertificates, daysServed } from "../../support/ageing.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { about, expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const PORTS = [6443, 2379];

scenario(
  "every certificate has expired and every address changed, and one run repairs both",
  { kind: "ha", power: "off", main: true },
  async ({ lab, operator }) => {
    const nodes = lab.hosts.filter(({ name }) => name !== "lb");
    await ageCertificates(lab.host("m1"), nodes, "/etc/kubernetes /var/lib/kubelet/pki /root/.kube", -30);
    await moveEveryHost(lab);
    await operator.adopt(lab.hosts);

    expectSaid(await operator.preview(), "m1, m2, m3 and w1 have expired certificates");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await lab.host("m1").run("kubectl --kubeconfig /root/.kube/config get nodes");
  },
);

scenario(
  "the CAs have expired and every address changed, and one run repairs both",
  { kind: "ha", power: "off" },
  async ({ lab, operator }) => {
    const nodes = lab.hosts.filter(({ name }) => name !== "lb");
    await ageCertificates(lab.host("m1"), nodes, "/etc/kubernetes /root/.kube", -3, { ofAuthorities: true });
    await moveEveryHost(lab);
    await operator.adopt(lab.hosts);

    const up = await expectRepair(lab, operator, BUILT_IN_DATA);
    expectSaid(up, "extend the CA to", "redirecting the members' old addresses");
  },
);

scenario(
  "certificates near their expiry are a warning, and are renewed on request",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    await ageCertificates(m1, [m1], "/etc/kubernetes", 10);
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await operator.adopt([m1]);

    expectSaid(await operator.up(), about("m1", "will expire in 9 days"), "kubemend:renewCertificates");
    for (const port of PORTS) expect(await daysServed(m1, port)).toBeLessThan(10);

    operator.edit((config) => (config["kubemend:renewCertificates"] = true));
    await expectRepair(lab, operator, BUILT_IN_DATA);
    for (const port of PORTS) expect(await daysServed(m1, port)).toBeGreaterThan(300);
  },
);
