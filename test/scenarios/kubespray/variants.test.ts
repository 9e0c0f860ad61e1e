import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { BUILT_IN_DATA } from "../../lab/data.ts";
import { DOMAIN } from "../../lab/kinds/kubespray/install.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { adoptInventory, expectProxies, expectStoredEndpoint, FOLDER, inventoryText } from "../../support/kubespray.ts";
import { expectBackends, expectRepair, markAbsent, MASTER, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "with kubeadm's etcd and haproxy, Kubespray's first master is replaced while every address changes",
  { kind: "kubespray-stacked" },
  async ({ lab, operator }) => {
    await adoptInventory(lab, operator, "hosts.yaml");
    await moveEveryHost(lab);
    const [m4, w2] = [await lab.addHost("m4", "198.18.2.4"), await lab.addHost("w2", "198.18.2.22")];
    operator.declareAll();
    await lab.host("m1").powerOff();
    markAbsent(operator, "m1");
    operator.declare(m4, MASTER);
    operator.declare(w2, { ...WORKER, balancerFrom: "w1" });

    const masters = ["m2", "m3", "m4"];
    await expectRepair(lab, operator, BUILT_IN_DATA, { masters, nodes: [...masters, "w1", "w2"] });
    await expectProxies(lab, "haproxy");
    await expectStoredEndpoint(lab, lab.host("m2"));
    const { hosts, children } = parse(inventoryText(operator)).all;
    const entries = lab.nodes.map(({ name, address }) => [
      name,
      { ansible_host: address, ip: address, access_ip: address },
    ]);
    expect(hosts).toEqual(Object.fromEntries(entries));
    const groups = ["kube_control_plane", "etcd", "kube_node"].map((group) => Object.keys(children[group].hosts));
    expect(groups).toEqual([masters, masters, ["w1", "w2"]]);
  },
);

scenario(
  "behind an outside balancer, Kubespray's first master is wiped while every address changes, also in an inventory on a host",
  { kind: "kubespray-balanced" },
  async ({ lab, operator }) => {
    const lb = lab.host("lb");
    await adoptInventory(lab, operator, "hosts.yaml", `loadbalancer_apiserver:\n  address: ${lb.address} # ours\n`);
    expect(Object.keys(operator.config["kubemend:nodes"])).toContain("lb");
    const kept = `/root/${FOLDER}`;
    cpSync(join(operator.folder, FOLDER), join(lab.host("m2").root, kept), { recursive: true });
    operator.edit((config) => (config["kubemend:inventory"] = { host: "m2", file: `${kept}/hosts.yaml` }));
    await moveEveryHost(lab);
    await lab.host("m1").wipe();
    for (const host of lab.hosts) operator.declare(host);

    await expectRepair(lab, operator, BUILT_IN_DATA);
    await expectBackends(lab, ["m1", "m2", "m3"]);
    for (const node of lab.nodes) expect(await node.run(`getent hosts ${DOMAIN}`)).toContain(lb.address);
    expect(await lab.host("m2").run(`cat ${kept}/hosts.yaml`)).not.toContain("198.18.1.");
    const variables = await lab.host("m2").readFile(`${kept}/group_vars/all/all.yml`);
    expect(variables).toContain(`address: ${lb.address} # ours`);
  },
);
