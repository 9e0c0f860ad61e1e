import { expect, test } from "vitest";
import { readVirtualAddresses, withInterim, withoutInterim } from "../../../provider/formats/balancer.ts";
import { readSockets } from "../../../provider/formats/sockets.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const interim = {
  port: 6443,
  drained: "10.0.1.2",
  servers: { "10.0.1.1": "10.0.2.1" },
  listeners: { "10.0.1.10": "10.0.2.10" },
};

const HAPROXY = `listen api
  bind 10.0.1.10:8443
  server web 10.0.1.2:80
  server m1 10.0.1.1:6443 check
  server m2 10.0.1.2:6443 check
`;

test("during a move a balancer leaves one master out, and listens at both addresses", () => {
  expect(withInterim(HAPROXY, interim)).toBe(`listen api
  bind 10.0.2.10:8443 #kubemend-added#
  bind 10.0.1.10:8443
  server web 10.0.1.2:80
  server m1 10.0.2.1:6443 check
#kubemend-drained#  server m2 10.0.1.2:6443 check
`);
  expect(withInterim("upstream api {\n server 10.0.1.2:6443;\n}\n listen 10.0.1.10:8443;\n", interim)).toBe(
    "upstream api {\n#kubemend-drained# server 10.0.1.2:6443;\n}\n listen 10.0.2.10:8443; #kubemend-added#\n listen 10.0.1.10:8443;\n",
  );
});

test.each(FILE_STYLES)("afterwards a balancer with %s is as it was, but for the addresses", (_, style) => {
  const twice = withInterim(withInterim(style(HAPROXY), interim), { ...interim, drained: "10.0.2.1" });
  expect(withoutInterim(twice)).toBe(style(HAPROXY.replace("10.0.1.1:", "10.0.2.1:")));
});

test("keepalived's virtual addresses are told from its peers and its own", () => {
  const settings = `unicast_src_ip 10.0.1.1\nunicast_peer { 10.0.1.2 }
    virtual_ipaddress {\n 10.0.1.10/24 brd 10.0.1.255 dev eth0\n ! 10.0.1.11\n}
    virtual_ipaddress_excluded { 2001:DB8::A }`;
  expect(readVirtualAddresses(settings)).toEqual(["10.0.1.10", "2001:db8::a"]);
});

test("sockets are read with their programs, whichever way ss spells their addresses", () => {
  const output = `Recv-Q Send-Q Local Address:Port Peer Address:Port Process
0      0   [::ffff:10.0.1.1]:6443 [::ffff:10.0.1.21]:4410 users:(("kube-apiserver",pid=7,fd=9))
0      36  10.0.1.1%eth0:801    10.0.1.50:2049
0      0   [2001:db8::1]:2380   [2001:db8::2]:5000 users:(("etcd",pid=8,fd=3))
0      0   ::ffff:10.0.1.1:10250 ::ffff:10.0.1.2:5001 users:(("kubelet",pid=9,fd=3))
`;
  expect(readSockets(output).map(({ program, local, peer }) => `${program} ${local} ${peer}`)).toEqual([
    "kube-apiserver 10.0.1.1 10.0.1.21",
    " 10.0.1.1 10.0.1.50",
    "etcd 2001:db8::1 2001:db8::2",
    "kubelet 10.0.1.1 10.0.1.2",
  ]);
});
