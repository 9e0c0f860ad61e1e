// A stand-in for OKD 3.11: its paths, units and playbooks around plain etcd and Kubernetes. It is not OKD.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { installKubeProxy } from "../../addons.ts";
import { cached, source } from "../../cache.ts";
import type { Cluster } from "../../cluster.ts";
import { lines } from "../../files.ts";
import { packagesLayer } from "../../packages.ts";
import { bash, run } from "../../process.ts";
import type { Release } from "../../release.ts";
import { system } from "../../system.ts";
import type { Kind } from "../kind.ts";

export const PLAYBOOKS = "/usr/share/ansible/openshift-ansible";
export const INVENTORY = "/etc/ansible/hosts";
const PROGRAMS = "/usr/libexec/okd-stand-in";

// The character devices hide what the layer below has of kubeadm.
const ASSEMBLE = `
  cp -al "$1" root
  mkdir -p root{${PLAYBOOKS},/usr/libexec,/usr/lib/systemd/system,/etc/systemd/system/multi-user.target.wants}
  cp -r "$2"/{ansible.cfg,playbooks} root${PLAYBOOKS}
  cp -r "$2/programs" root${PROGRAMS}
  ln -s kubelet root/usr/bin/hyperkube
  for path in etc/kubernetes usr/bin/kubeadm usr/lib/systemd/system/kubelet.service{,.d} \
    etc/systemd/system/multi-user.target.wants/kubelet.service; do mknod root/$path c 0 0; done`;

async function layer() {
  const packages = await packagesLayer("ansible-dnsmasq", { install: ["ansible-core", "dnsmasq"] });
  const paths = readdirSync(import.meta.dirname, { recursive: true, encoding: "utf8" }).sort();
  const files = paths.filter((path) => statSync(join(import.meta.dirname, path)).isFile());
  const inputs = [packages, files.map((path) => [path, source(`kinds/okd/${path}`)])];
  const assemble = (cwd: string) => run(bash(ASSEMBLE, packages, import.meta.dirname), { cwd });
  return join(await cached("okd-stand-in", inputs, assemble), "root");
}

// A snapshot stops `kubelet` and the controllers by Kubernetes' names. This unit is gone after the next boot.
const STOP_FOR_SNAPSHOT = lines(
  ["[Service]", "Type=oneshot", "RemainAfterExit=yes", "ExecStart=/bin/true"],
  ["ExecStop=systemctl stop origin-node", `ExecStop=pkill -KILL -f "start master controllers"`],
);

async function install(cluster: Cluster, { version }: Release) {
  const [master, worker, balancer] = cluster.hosts;
  const own = `${master.name} ${master.address}`;
  await balancer.writeFile(INVENTORY, source("kinds/okd/inventory.ini"));
  await balancer.run("install -m 600 /dev/stdin /root/.ssh/id_ed25519", {
    input: readFileSync((await system()).identity),
  });
  await master.run(`
    cd ${PROGRAMS}
    ./certificates authorities ${balancer.address}
    ./certificates etcd ${own} | ./install-etcd new ${master.name}=https://${master.address}:2380
    bundles=$(./certificates master ${own}; ./certificates etcd-client ${own})
    ./install-master ${master.name} <<<"$bundles"
    ./install-node node-config-master </etc/origin/master/bootstrap.kubeconfig
    ./await-api`);
  await balancer.run(`${PROGRAMS}/install-balancer ${master.address}`);
  await cluster.kubectl(["create", "-f", join(import.meta.dirname, "programs/files/access.yaml")]);
  const input = await master.readFile("/etc/origin/master/bootstrap.kubeconfig");
  await worker.run(`${PROGRAMS}/install-node node-config-compute`, { input });
  await balancer.run(`cd ${PLAYBOOKS}; ansible-playbook playbooks/openshift-master/openshift_node_group.yml`);
  await master.run(`${PROGRAMS}/approve ${master.name} ${worker.name}`);
  const synced = `timeout 30 sh -c 'until [ -f /etc/origin/node/node-config.yaml ]; do sleep 0.3; done'`;
  await Promise.all([master.run(synced), worker.run(synced)]);
  await installKubeProxy(cluster, version);
  await master.writeFile("/run/systemd/system/kubelet.service", STOP_FOR_SNAPSHOT);
  await master.run("systemctl start kubelet");
}

const okd: Kind = {
  name: "okd",
  hosts: [
    { name: "m1.okd.lab", address: "198.18.1.1", master: true, member: true },
    { name: "w1.okd.lab", address: "198.18.1.21" },
    { name: "lb.okd.lab", address: "198.18.1.10", plain: true },
  ],
  layout: {
    apiServer: "/etc/origin/node/pods/apiserver.yaml",
    etcd: "/etc/origin/node/pods/etcd.yaml",
    kubelet: "/etc/origin/node/node.kubeconfig",
    adminKubeconfig: "/etc/origin/master/admin.kubeconfig",
    etcdClient: { cacert: "/etc/etcd/ca.crt", cert: "/etc/etcd/peer.crt", key: "/etc/etcd/peer.key" },
    apiUrl: () => "https://127.0.0.1:8443",
    etcdUrl: (host) => `https://${host.address}:2379`,
  },
  // The nearest that the lab has to OKD 3.11's Kubernetes 1.11 and etcd 3.2.
  versions: { kubernetes: "1.17.5", debianEtcd: true },
  layer,
  install,
  sources: ["kinds/okd/index.ts"],
};

export const OKD_KINDS = [okd];
