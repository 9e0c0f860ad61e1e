// Three masters behind haproxy, with no IPv4 address but loopback.
import type { Cluster } from "../../cluster.ts";
import { lines } from "../../files.ts";
import type { Release } from "../../release.ts";
import type { Kind } from "../kind.ts";
import { installWithKubeadm, KUBEADM_LAYOUT } from "../kubeadm.ts";

const MASTERS = ["m1", "m2", "m3"];

async function install(cluster: Cluster, release: Release) {
  const balancer = cluster.host("lb");
  const masters = MASTERS.map((name) => cluster.host(name));
  // haproxy takes an address with brackets or without, and in any spelling.
  const spellings = [`[${masters[0].address}]`, masters[1].address, masters[2].address.replace("::", ":0:0:0:000")];
  await balancer.writeFile(
    "/etc/haproxy/haproxy.cfg",
    lines(
      ["defaults", "  mode tcp", "  timeout connect 2s", "  timeout client 1h", "  timeout server 1h"],
      ["listen apiserver", "  bind :::6443"],
      spellings.map((address, index) => `  server ${MASTERS[index]} ${address}:6443 check inter 1s`),
    ),
  );
  await balancer.run("systemctl enable --now haproxy");
  await installWithKubeadm(cluster, release, {
    controlPlaneEndpoint: `[${balancer.address}]:6443`,
    networking: { serviceSubnet: "2001:2:0:fffe::/112" },
  });
}

export const ipv6: Kind = {
  name: "ipv6",
  hosts: [
    { name: "m1", address: "2001:2:0:1::1", master: true, member: true },
    { name: "m2", address: "2001:2:0:1::2", master: true, member: true, nodeIp: true },
    { name: "m3", address: "2001:2:0:1::3", master: true, member: true },
    { name: "lb", address: "2001:2:0:1::a", plain: true },
  ],
  layout: { ...KUBEADM_LAYOUT, etcdUrl: ({ address }) => `https://[${address}]:2379` },
  install,
  sources: ["kinds/kubeadm.ts", "kinds/networks/ipv6.ts"],
};
