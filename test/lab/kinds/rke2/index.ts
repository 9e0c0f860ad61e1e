// Two servers and an agent of a stand-in for RKE2, set up as its manual says.
import { installKubeProxy } from "../../addons.ts";
import type { Cluster } from "../../cluster.ts";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import type { Release } from "../../release.ts";
import { waitFor } from "../../wait.ts";
import type { Kind } from "../kind.ts";
import { standInLayer } from "./layer.ts";

export const CONFIG = "/etc/rancher/rke2/config.yaml";
export const REGISTRIES = "/etc/rancher/rke2/registries.yaml";
export const DATA = "/var/lib/rancher/rke2";

const SHARED = lines("# The same on every server.", "service-cidr: 198.19.128.0/24", "agent-token: only-for-agents");

// The lab stops `kubelet` before it saves a cluster. This unit lasts until the power goes off.
const STOP_AS_KUBELET = `systemd-run --unit=kubelet --remain-after-exit --property=ExecStop='pkill -x kubelet --signal STOP' true`;

export async function startRke2(host: Host, role: "server" | "agent") {
  await host.run(`systemctl enable --now --no-block rke2-${role}`);
  await waitFor(
    `rke2-${role} on ${host.name}`,
    () => host.run(`systemctl is-active rke2-${role} || ! journalctl -n 30 -o cat -u rke2-${role}`),
    { seconds: 90 },
  );
}

async function install(cluster: Cluster, { version }: Release) {
  const [s1, s2, a1] = cluster.hosts;
  const server = `server: https://${s1.address}:9345`;
  for (const host of cluster.hosts) {
    await host.writeFile(REGISTRIES, lines("mirrors:", "  images.test:", "    endpoint: [https://mirror.test]"));
  }
  await s1.writeFile(CONFIG, lines("tls-san:", "  - api.test"));
  await s1.writeFile(`${CONFIG}.d/10-cluster.yaml`, SHARED);
  await startRke2(s1, "server");
  const token = (await s1.readFile(`${DATA}/server/token`)).trim();
  await s2.writeFile(CONFIG, lines(`${server} # the first`, `token: ${token}`, `node-ip: "${s2.address}"`));
  await s2.writeFile(`${CONFIG}.d/10-cluster.yaml`, SHARED);
  await a1.writeFile(CONFIG, lines("token: only-for-agents", "node-label:", "  - disk=fast"));
  await a1.writeFile(`${CONFIG}.d/20-server.yaml`, lines(server));
  await Promise.all([startRke2(s2, "server"), startRke2(a1, "agent")]);
  await installKubeProxy(cluster, version);
  await Promise.all([s1, s2].map((host) => host.run(STOP_AS_KUBELET)));
}

const rke2: Kind = {
  name: "rke2",
  hosts: [
    { name: "s1", address: "198.18.1.1", master: true, member: true },
    { name: "s2", address: "198.18.1.2", master: true, member: true },
    { name: "a1", address: "198.18.1.21" },
  ],
  layout: {
    apiServer: `${DATA}/server/token`,
    etcd: `${DATA}/server/db/etcd/member`,
    kubelet: `${DATA}/agent/kubelet.kubeconfig`,
    adminKubeconfig: "/etc/rancher/rke2/rke2.yaml",
    etcdClient: {
      cacert: `${DATA}/server/tls/etcd/server-ca.crt`,
      cert: `${DATA}/server/tls/etcd/client.crt`,
      key: `${DATA}/server/tls/etcd/client.key`,
    },
    endpointUrl: ({ address }) => `https://${address}:6443`,
  },
  layer: standInLayer,
  install,
  sources: ["kinds/rke2/index.ts"],
};

export const RKE2_KINDS = [rke2];
