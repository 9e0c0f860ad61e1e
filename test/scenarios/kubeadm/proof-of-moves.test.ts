import { expect } from "vitest";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { fingerprint } from "../../support/fingerprint.ts";
import { expectRepair, expectSaid } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const STORAGE = "198.18.3.50";
const PUBLIC = "203.0.113.7";
const MOVED = "198.18.3.31";
const KUBELET_CONFIG = "/var/lib/kubelet/config.yaml";

scenario(
  "a worker that alone knows its old address is repaired, and a stale hosts line and a public address move nothing",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const [m1, w1] = lab.hosts;
    const old = w1.address;
    await m1.run(`
      sed -i 's/--advertise-address=.*/--advertise-address=${PUBLIC}/' /etc/kubernetes/manifests/kube-apiserver.yaml
      echo 'no_proxy=${old},${STORAGE}' >>/etc/environment`);
    await w1.run(`
      sed -i '/^address:/d' ${KUBELET_CONFIG}; echo 'address: ${old}' >>${KUBELET_CONFIG}
      echo 'mysql -h${old}' >"/etc/$(printf 'a\\nb')"`);
    await lab.powerOnAll({ w1: MOVED });
    // The Service kubernetes leads to the public address. As in a cloud, that reaches m1 but is on none of its interfaces.
    await m1.run(`ip route add local ${PUBLIC} dev lo`);
    await w1.run(`ip route add ${PUBLIC} via ${m1.address}`);
    for (const host of lab.hosts) await host.run(`sed -i '/[[:space:]]w1$/d' /etc/hosts`);
    await m1.run(`echo '${STORAGE} w1' >>/etc/hosts`);
    await waitFor("the API to answer", () => lab.expectApiServerReady(m1), { seconds: 120 });
    await operator.adopt(lab.hosts);
    const before = await fingerprint(m1);

    expectSaid(
      await expectRepair(lab, operator, BUILT_IN_DATA),
      `only this worker itself says that it was at ${old}`,
      `${STORAGE} stands for it in /etc/hosts on m1`,
      "w1:/etc/a\\\\x0ab",
    );
    expect(await w1.readFile(KUBELET_CONFIG)).toContain(`address: ${MOVED}\n`);
    expect((await fingerprint(m1)).files).toEqual(before.files);
  },
);
