// For scenarios on the stand-in for OKD.
import type { Host } from "../lab/host.ts";
import { INVENTORY } from "../lab/kinds/okd/index.ts";
import type { Lab } from "../lab/lab.ts";
import type { Operator } from "./operator.ts";

export const [M1, M2, M3, W1, W2, W3, LB] = ["m1", "m2", "m3", "w1", "w2", "w3", "lb"].map((name) => `${name}.okd.lab`);

/** Leaves a host as an installation of its OS does: with no name, and knowing no other host. */
export async function forgetNames(host: Host) {
  await host.run(`
    echo localhost.localdomain >/etc/hostname
    hostname -F /etc/hostname
    echo 127.0.0.1 localhost localhost.localdomain >/etc/hosts`);
  return host;
}

/** Adopts from the first master alone, and names the inventory on the balancer. */
export async function adoptOkd(lab: Lab, operator: Operator, user = "root") {
  await operator.adopt([`${user}@${lab.host(M1).address}`]);
  operator.edit((config) => (config["kubemend:inventory"] = { host: LB, file: INVENTORY }));
}

/** The inventory's groups that have hosts, as Ansible itself reads them. */
export async function inventoryGroups(lab: Lab) {
  const groups = JSON.parse(await lab.host(LB).run(`ansible-inventory -i ${INVENTORY} --list`));
  const filled = Object.entries<{ hosts?: string[] }>(groups).filter(([, { hosts }]) => hosts);
  return Object.fromEntries(filled.map(([name, { hosts }]) => [name, hosts]));
}

export async function nodeNamed(lab: Lab, name: string) {
  return JSON.parse(await lab.kubectl(["get", "node", name, "-o=json"]));
}

/** How much CPU the node's kubelet holds back from pods, in thousandths. */
export async function reservedCpu(lab: Lab, name: string) {
  const { capacity, allocatable } = (await nodeNamed(lab, name)).status;
  const thousandths = (cpu: string) => parseInt(cpu) * (cpu.endsWith("m") ? 1 : 1000);
  return thousandths(capacity.cpu) - thousandths(allocatable.cpu);
}
