// Hosts in a routed /24 that set up their own interfaces. Every master runs keepalived and haproxy.
import type { Cluster } from "../../cluster.ts";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import type { Release } from "../../release.ts";
import type { Kind } from "../kind.ts";
import { installWithKubeadm, KUBEADM_LAYOUT } from "../kubeadm.ts";
import { networkManagers, useOwnNetwork } from "./own-network.ts";

const VIRTUAL_ADDRESS = "198.18.1.10";
const MANAGERS = { m1: "netplan", m2: "networkManager", m3: "ifupdown", w1: "networkManager", w2: "netplan" } as const;

async function shareEndpoint(host: Host, index: number, masters: Host[]) {
  await host.writeFile(
    "/etc/haproxy/haproxy.cfg",
    lines(
      ["defaults", "  mode tcp", "  timeout connect 5s", "  timeout client 1h", "  timeout server 1h"],
      ["frontend api", "  bind *:8443", "  default_backend masters", "backend masters", "  balance roundrobin"],
      masters.map(({ name, address }) => `  server ${name} ${address}:6443 check inter 2s`),
    ),
  );
  await host.writeFile(
    "/etc/keepalived/keepalived.conf",
    lines(
      ["vrrp_instance api {", `  state ${index === 0 ? "MASTER" : "BACKUP"}`, "  interface eth0"],
      ["  virtual_router_id 51", `  priority ${110 - index}`, `  unicast_src_ip ${host.address}`, "  unicast_peer {"],
      masters.filter((other) => other !== host).map(({ address }) => `    ${address}`),
      ["  }", "  virtual_ipaddress {", `    ${VIRTUAL_ADDRESS}/32`, "  }", "}"],
    ),
  );
  await host.run("systemctl enable --now haproxy keepalived");
}

async function install(cluster: Cluster, release: Release) {
  const masters = ["m1", "m2", "m3"].map((name) => cluster.host(name));
  await Promise.all(masters.map(shareEndpoint));
  await installWithKubeadm(cluster, release, { controlPlaneEndpoint: `${VIRTUAL_ADDRESS}:8443` });
  for (const host of cluster.hosts) await useOwnNetwork(host, MANAGERS[host.name]);
  // Only from the next boot: until then the hosts are in a /16, and this would become their source address.
  for (const master of masters) await master.run("sed -i s,/32,/24, /etc/keepalived/keepalived.conf");
}

export const routed: Kind = {
  name: "routed",
  hosts: [
    { name: "m1", address: "198.18.1.1", master: true, member: true },
    { name: "m2", address: "198.18.1.2", master: true, member: true, nodeIp: true },
    { name: "m3", address: "198.18.1.3", master: true, member: true },
    { name: "w1", address: "198.18.1.21" },
    { name: "w2", address: "198.18.1.22" },
  ],
  layout: KUBEADM_LAYOUT,
  layer: networkManagers,
  install,
  sources: ["kinds/kubeadm.ts", "kinds/networks/routed.ts", "kinds/networks/own-network.ts"],
};
