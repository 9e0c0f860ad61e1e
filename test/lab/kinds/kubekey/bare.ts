import type { Host } from "../../host.ts";
import type { Lab } from "../../lab.ts";
import { requirePassword } from "./login.ts";
import { forgetOtherHosts } from "./node.ts";

/** Takes back what the lab does for every host and an OS installer does not. */
async function leaveAsInstalled(host: Host) {
  await forgetOtherHosts(host);
  await requirePassword(host);
  await host.run("sysctl -w net.ipv4.ip_forward=0");
  return host;
}

export async function wipeToBareOs(host: Host) {
  await host.wipe();
  await leaveAsInstalled(host);
}

export const addBareHost = async (lab: Lab, name: string, address: string) =>
  leaveAsInstalled(await lab.addHost(name, address));
