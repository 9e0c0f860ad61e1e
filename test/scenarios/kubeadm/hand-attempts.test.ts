import { expect } from "vitest";
import type { Host } from "../../lab/host.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, writeData } from "../../support/checks.ts";
import { savedByRuns } from "../../support/inspect.ts";
import { expectRefusal, expectRepair, expectSaid, expectUntouched } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const ETCD = "/etc/kubernetes/manifests/etcd.yaml";

const replaceIn = (host: Host, path: string, from: string, to: string) =>
  host.run(`sed -i 's/\\b${from.replaceAll(".", "\\.")}\\b/${to}/g' ${path}`);

scenario(
  "edits by hand are half done: a swap is refused, while moves converge and a stray manifest is set aside",
  { kind: "ha", power: "off" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = ["m1", "m2", "m3"].map((name) => lab.host(name));
    const [first, second, third] = [m1.address, m2.address, m3.address];

    await replaceIn(m1, API_SERVER, first, second);
    await lab.powerOnAll({ m1: second, m2: first });
    await operator.adopt(lab.hosts);
    const refuse = () => expectRefusal(operator, "half done by hand", API_SERVER, ETCD);
    await expectUntouched(lab.hosts, refuse, { except: "processes" });

    // m1 has moved, and only one manifest followed. m3's manifest was moved, but the host went back.
    await lab.powerOffAll();
    await replaceIn(m1, API_SERVER, second, first);
    await m1.run(`cp ${API_SERVER} ${API_SERVER}.bak`);
    await replaceIn(m1, API_SERVER, first, "198.18.1.41");
    await replaceIn(m3, ETCD, third, "198.18.1.43");
    await lab.powerOnAll({ m1: "198.18.1.41", m2: second });
    operator.declareAll();
    expectSaid(
      await operator.preview(),
      `${API_SERVER}.bak defines`,
      `${first} => 198.18.1.41`,
      `198.18.1.43 => ${third}`,
    );

    await expectRepair(lab, operator, BUILT_IN_DATA);
    expect(m1.has(`${API_SERVER}.bak`)).toBe(false);
    expect(await savedByRuns([m1], "**/kube-apiserver.yaml.bak")).not.toEqual([]);
  },
);

scenario(
  "a second interface misleads a worker and a joining master, and both are pinned to the declared address",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [m3, w1] = [lab.host("m3"), lab.host("w1")];
    const data = await writeData(lab);
    await operator.adopt(["m1"]);

    await m3.wipe();
    for (const [index, host] of [m3, w1].entries()) {
      await host.addInterface(`198.18.9.${index + 1}`, { defaultRoute: true });
      // A kubelet looks at the default route only if its own name does not resolve.
      await host.run(`sed -i '/ ${host.name}$/d' /etc/hosts; systemctl restart kubelet`);
    }
    const addresses = ["get", "node", "w1", "-o=jsonpath={.status.addresses}"];
    await waitFor("w1 to pick the wrong address", async () => (await lab.kubectl(addresses)).includes("198.18.9.2"));
    operator.declare(m3);
    expectSaid(await operator.preview(), "w1 reports the address 198.18.9.2");

    await expectRepair(lab, operator, data);
    expect(await m3.readFile(API_SERVER)).toContain(`--advertise-address=${m3.address}\n`);
  },
);
