import { describe, expect, test } from "vitest";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { releaseKubeVip } from "../../../provider/operations/network/release-kube-vip.ts";
import { Cluster } from "../support/cluster.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { KUBELET_FLAGS } from "../support/kubeadm-files.ts";
import { changesTo, planned, stepsOf } from "../support/plans.ts";

const MOVED = { moved: { "10.0.1.5": "10.0.2.5" } };

// Each @ stands for the address that moves.
const FILES = {
  "/etc/hosts": "@ registry.example\n10.0.1.50 other\n",
  "/etc/exports": "/data @/24(rw,sync) 10.0.1.0/24(ro)\n",
  "/etc/exports.d/k8s.exports": "/srv @(rw)\n",
  "/etc/fstab": "@:/data /mnt nfs vers=4.1 0 0\n",
  "/etc/nginx/nginx.conf": "upstream app {\n  server @:80;\n}\n",
  "/etc/dnsmasq.d/nodes.conf": "address=/registry/@\n",
  "/etc/chrony/chrony.conf": "server @ iburst\n",
  "/etc/containerd/config.toml": 'endpoint = ["http://@:5000"] # since v10.0.1.5\n',
  "/etc/docker/daemon.json": '{"insecure-registries": ["@:5000"]}\n',
  "/etc/environment": "NO_PROXY=localhost,@,10.0.1.55\n",
};

describe.each(FILE_STYLES)("with %s", (_, styled) => {
  test("the known files of a host follow a move, byte for byte but for the address", () => {
    const cluster = new Cluster();
    const at = (address) => Object.entries(FILES).map(([path, text]) => [path, styled(text.replaceAll("@", address))]);
    const plan = cluster.write("worker1", Object.fromEntries(at("10.0.1.5"))).plan(MOVED);
    expect(Object.keys(FILES).map((path) => [path, planned(cluster, plan, "worker1", path)])).toEqual(at("10.0.2.5"));
  });
});

function restartsWith(files, traits) {
  const cluster = new Cluster().write("lb", files);
  cluster.machines.lb.traits = traits;
  return stepsOf(cluster.plan(MOVED), updateHost).find(({ node }) => node === "lb").restart;
}

const unit = (active, ...files) => ({ active, enabled: active, files, environmentFiles: [] });

test("exports are applied again only where NFS is served", () => {
  const files = { "/etc/exports": "/data 10.0.1.5(rw)\n" };
  expect(restartsWith(files, { units: { "nfs-server": unit(true) } })).toMatchObject([{ apply: ["exportfs", "-ra"] }]);
  expect(restartsWith(files, { units: { "nfs-server": unit(false) } })).toEqual([]);
});

test("dnsmasq restarts for /etc/hosts, and a service is found under whatever unit runs it", () => {
  const path = "/etc/systemd/system/names.service";
  const files = { "/etc/hosts": "10.0.1.5 registry\n", [path]: "[Service]\nExecStart=/usr/sbin/dnsmasq -k\n" };
  expect(restartsWith(files, { units: { names: unit(true, path) } })).toMatchObject([
    { name: "dnsmasq", unit: "names" },
  ]);
});

test("a balancer that was started by hand is followed to its own settings", () => {
  const daemons = { nginx: "nginx: master process nginx -c /srv/lb.conf" };
  const [nginx] = restartsWith({ "/srv/lb.conf": "server 10.0.1.5:80;\n" }, { daemons });
  expect(nginx.unit).toBeUndefined();
  expect(nginx.check).toEqual(["nginx", "-t", "-q", "-c", "/srv/lb.conf"]);
});

test("a registry's folder is copied under its new address, and the old one leads there too", () => {
  const at = (address) => `/etc/containerd/certs.d/${address}:5000/hosts.toml`;
  const cluster = new Cluster().write("worker1", { [at("10.0.1.5")]: 'server = "http://10.0.1.5:5000"\n' });
  const plan = cluster.plan(MOVED);
  const edits = stepsOf(plan, updateHost).flatMap((step) => step.edits);
  expect(edits.find(({ path }) => path === at("10.0.2.5")).from).toBe(at("10.0.1.5"));
  expect(changesTo(plan, "worker1", at("10.0.2.5"))).toEqual(changesTo(plan, "worker1", at("10.0.1.5")));
  expect(planned(cluster, plan, "worker1", at("10.0.1.5"))).toContain("10.0.2.5");
});

test("kube-vip's pod on a new master has its own interface, router id and peers, and the others gain it", () => {
  const path = "/etc/kubernetes/manifests/kube-vip.yaml";
  const pod = (own, peers, admin = "admin") => `kind: Pod
metadata: {name: kube-vip}
spec:
  containers:
  - env:
    - name: bgp_routerid
      value: 10.0.1.${own}
    - name: bgp_peers
      value: ${["10.9.9.9:64512:secret:true", ...peers.map((peer) => `10.0.1.${peer}:65000::false`)]}
  volumes:
  - hostPath: {path: /etc/kubernetes/${admin}.conf}
`;
  const cluster = new Cluster().write("master1", { [path]: pod(1, [2, 3], "super-admin") }).add("master4", "10.0.1.4");
  const plan = cluster.plan();
  expect(planned(cluster, plan, "master1", path)).toBe(pod(1, [2, 3, 4], "super-admin"));
  expect(planned(cluster, plan, "master4", path, "master1")).toBe(pod(4, [2, 3, 1]));
  expect(JSON.stringify(plan)).not.toContain("secret:true");
});

test("kube-vip's address is given up where it has moved, and on a master that leaves", () => {
  const pod =
    "kind: Pod\nmetadata: {name: kube-vip}\nspec:\n  containers:\n  - env:\n    - name: address\n      value: 10.0.1.5\n";
  const cluster = new Cluster();
  for (const name of ["master1", "master3"]) cluster.write(name, { "/etc/kubernetes/manifests/kube-vip.yaml": pod });
  const released = (plan) => stepsOf(plan, releaseKubeVip).map(({ node, addresses }) => `${node} ${addresses}`);
  expect(released(cluster.plan())).toEqual([]);
  expect(released(cluster.plan(MOVED))).toEqual(["master1 10.0.1.5", "master3 10.0.1.5"]);
  expect(released(cluster.declare("master3", { state: "absent" }).plan())).toEqual(["master3 10.0.1.5"]);
});

test("a node that is cloned from a dual-stack sibling pins both of its own addresses", () => {
  const cluster = new Cluster().add("worker2", "10.0.1.22", ["worker"]);
  cluster.write("master1", { [KUBELET_FLAGS]: 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.1.1,fd00::1"\n' });
  const own = (...addresses) => ({ interfaces: addresses.map((address) => ({ device: "eth0", address, prefix: 24 })) });
  cluster.machines.master1.traits = own("10.0.1.1", "fd00::1");
  cluster.machines.worker2.traits = own("10.0.1.22", "fd00::22");
  expect(planned(cluster, cluster.plan(), "worker2", KUBELET_FLAGS, "master1")).toContain(
    '--node-ip=10.0.1.22,fd00::22"',
  );
});
