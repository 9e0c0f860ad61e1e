import { startKubeLbByHand } from "../lab/kinds/kubeasz/install.ts";
import type { Lab } from "../lab/lab.ts";

export const inNextSubnet = (address: string) => address.replace(/\d+(?=\.\d+$)/, (subnet) => `${Number(subnet) + 1}`);

/** Cuts the power and boots every host in the next subnet. Returns the old addresses by host name. */
export async function moveEveryHost(lab: Lab) {
  const old = Object.fromEntries(lab.hosts.map((host) => [host.name, host.address]));
  await lab.powerOffAll();
  await lab.powerOnAll(Object.fromEntries(lab.hosts.map((host) => [host.name, inNextSubnet(host.address)])));
  return old;
}

/**
 * The hosts of the kind kubeasz boot at new addresses, and their owner starts the kube-lb that has no unit. The subnet
 * changes too, or the stale exports would still admit the workers. Returns the old addresses by host name.
 */
export async function migrateKubeasz(lab: Lab) {
  const old = Object.fromEntries(lab.hosts.map((host) => [host.name, host.address]));
  await lab.powerOffAll();
  await lab.powerOnAll({ m1: "198.18.2.115", w1: "198.18.2.116", w2: "198.18.2.117" });
  await startKubeLbByHand(lab.host("w2"));
  return old;
}
