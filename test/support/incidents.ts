import type { Lab } from "../lab/lab.ts";

/** Cuts the power and boots every host in the next subnet. Returns the old addresses by host name. */
export async function moveEveryHost(lab: Lab) {
  const next = (address: string) => address.replace(/\d+(?=\.\d+$)/, (subnet) => `${Number(subnet) + 1}`);
  const old = Object.fromEntries(lab.hosts.map((host) => [host.name, host.address]));
  await lab.powerOffAll();
  await lab.powerOnAll(Object.fromEntries(lab.hosts.map((host) => [host.name, next(host.address)])));
  return old;
}
