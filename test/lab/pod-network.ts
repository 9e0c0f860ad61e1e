// A stand-in for a network plugin. Each host's bridge has a subnet of its own, and the switch routes between those.
import { isIPv6 } from "node:net";

export const POD_NETWORK_FILE = "/etc/cni/net.d/10-lab.conflist";
export const SERVICE_NETWORK = "198.19.128.0/24";

/** kube-proxy gives what comes from elsewhere the node's address, so that the answer comes back the same way. */
export const podNetworkOf = (address: string) => (isIPv6(address) ? "fd00:198:19::/48" : "198.19.0.0/17");

/** The file that a network plugin's DaemonSet would write. */
export function bridgeSettings(number: number, address: string) {
  const subnet = isIPv6(address) ? `fd00:198:19:${number}::/64` : `198.19.${number}.0/24`;
  const ipam = { type: "host-local", subnet, dataDir: "/run/cni-leases" };
  const plugins = [{ type: "bridge", bridge: "cni0", isDefaultGateway: true, ipam }];
  return JSON.stringify({ cniVersion: "0.4.0", name: "lab", plugins });
}

/** Leads to a host by its MAC address, so that the routes outlast every change of its addresses. */
export const nextHopOf = (number: number) => `198.19.255.${number}`;

/** The commands of `ip` that route a host's pod subnet on the switch. */
export function routesTo(number: number, mac: string) {
  const ways = [
    [`198.19.${number}.0/24`, nextHopOf(number)],
    [`fd00:198:19:${number}::/64`, `fd00:198:20::${number}`],
  ];
  return ways.flatMap(([subnet, hop]) => [
    `neighbour replace ${hop} lladdr ${mac} dev br0 nud permanent`,
    `route replace ${subnet} via ${hop} dev br0 onlink`,
  ]);
}
