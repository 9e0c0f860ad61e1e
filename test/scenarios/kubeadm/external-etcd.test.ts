import { expect } from "vitest";
import type { Lab } from "../../lab/lab.ts";
import { BUILT_IN_DATA, writeData } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import {
  expectForgotten,
  expectHostsFiles,
  expectRefusal,
  expectRepair,
  expectSaid,
  expectUntouched,
  markAbsent,
  replacementOf,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const CA_KEY = "/etc/kubernetes/ssl/ca-key.pem";

/** Every API server, and the configuration that kubeadm stores, names just these members. */
async function expectEtcdServers(lab: Lab, members: string[]) {
  const wanted = members.map((name) => `https://${lab.host(name).address}:2379`).sort();
  const stored = lab.kubectl(["get", "--namespace=kube-system", "configmap", "kubeadm-config", "-o=json"]);
  const manifests = lab.masters.map((master) => master.readFile(lab.kind.layout.apiServer));
  for (const text of await Promise.all([stored, ...manifests])) {
    expect(text.match(/https:\/\/[\d.]+:2379/g)?.sort()).toEqual(wanted);
  }
}

scenario(
  "external etcd is adopted untouched, a wiped master rejoins it, and members are added and removed",
  { kind: "external" },
  async ({ lab, operator }) => {
    const data = await writeData(lab);
    await operator.adopt(["m1"]);
    expect(operator.config["kubemend:endpoint"]).toBe("198.18.1.10:6443");
    expect(operator.config["kubemend:nodes"]).toMatchObject({
      e1: { roles: ["etcd"] },
      m3: { roles: ["control-plane"] },
    });
    await expectUntouched(lab.hosts, () => operator.up(), { except: "kubemend" });

    const m2 = lab.host("m2");
    await m2.wipe();
    operator.declare(m2);
    expectSaid(await operator.preview(), replacementOf("EtcdMember", "m2"));
    await expectRepair(lab, operator, data);
    expect(await m2.run("systemctl is-enabled etcd keepalived")).toBe("enabled\nenabled\n");

    operator.declare(await lab.addHost("e2", "198.18.1.32", { plain: true }), { roles: ["etcd"] });
    markAbsent(operator, "e1");
    const members = ["m1", "m2", "e2"];
    await expectRepair(lab, operator, data, { members });
    await expectEtcdServers(lab, members);
  },
);

scenario(
  "external etcd and its virtual address move, with the CA key given as a secret",
  { kind: "external", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const key = await m1.readFile(CA_KEY);
    await m1.run(`rm ${CA_KEY}`);
    const old = await moveEveryHost(lab);
    await operator.adopt(lab.hosts);
    operator.edit((config) => (config["kubemend:endpoint"] = "198.18.2.10:6443"));
    await expectRefusal(operator, `the CA key ${CA_KEY}`);

    await operator.run(["pulumi", "config", "set", "--secret", "kubemend:caKeys"], { input: key });
    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectEtcdServers(lab, ["m1", "m2", "e1"]);
    await expectHostsFiles(lab);
    await expectForgotten(lab, [...Object.values(old), "198.18.1.10"]);
  },
);
