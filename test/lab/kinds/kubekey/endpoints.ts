// KubeKey's other two endpoint modes, reached from a running `kubekey-stacked` lab.
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import type { Lab } from "../../lab.ts";
import { IMAGE_REPOSITORY } from "../../system.ts";
import { waitFor } from "../../wait.ts";
import { importImage } from "./image.ts";
import { DOMAIN, INIT_OS } from "./node.ts";

export const KUBE_VIP_MANIFEST = "/etc/kubernetes/manifests/kube-vip.yaml";

const STAND_IN_IMAGE = `${IMAGE_REPOSITORY}/kube-vip:stand-in`;

// A stand-in for kube-vip. It reads the same environment, and one master whose API server lives holds the address.
// It elects with keepalived, not with a Lease.
const STAND_IN = `
echo "global_defs {
  script_user root
}
vrrp_script api {
  script \\"/usr/bin/curl -skf -m 2 -o /dev/null https://127.0.0.1:$port/livez\\"
  interval 1
  fall 3
}
vrrp_instance vip {
  interface $vip_interface
  virtual_router_id $(( (\${address//./+}) % 255 + 1 ))
  virtual_ipaddress {
    $address/$vip_cidr
  }
  track_script {
    api
  }
}" >/stand-in.conf
exec keepalived --vrrp --dont-fork --log-console --no-syslog -f /stand-in.conf -p /dev/shm/main.pid -r /dev/shm/vrrp.pid`;

/** As KubeKey writes it for ARP, less the capability SYS_TIME, which no lab host has. */
function kubeVipManifest(address: string) {
  const environment = {
    ...{ vip_arp: "true", port: "6443", vip_interface: "eth0", vip_cidr: "32" },
    ...{ cp_enable: "true", cp_namespace: "kube-system", svc_enable: "true", vip_leaderelection: "true" },
    ...{ lb_enable: "true", lb_port: "6443", address },
  };
  const kubeconfig = "/etc/kubernetes/admin.conf";
  const container = {
    args: ["manager"],
    env: Object.entries(environment).map(([name, value]) => ({ name, value })),
    image: STAND_IN_IMAGE,
    imagePullPolicy: "IfNotPresent",
    name: "kube-vip",
    securityContext: { capabilities: { add: ["NET_ADMIN", "NET_RAW"] } },
    volumeMounts: [{ mountPath: kubeconfig, name: "kubeconfig" }],
  };
  const spec = {
    containers: [container],
    hostAliases: [{ hostnames: ["kubernetes"], ip: "127.0.0.1" }],
    hostNetwork: true,
    volumes: [{ hostPath: { path: kubeconfig }, name: "kubeconfig" }],
  };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "kube-vip", namespace: "kube-system" }, spec };
  return stringify(pod, { indentSeq: false });
}

async function pointDomainAt(lab: Lab, address: string) {
  const ask = () => lab.masters[0].run(`curl -fsSk -m 2 https://${address}:6443/livez`);
  await waitFor(`an API server at ${address}`, ask, { seconds: 40 });
  // Running programs keep their connections, and a container gets its copy of /etc/hosts when it starts.
  const repoint = `
    sed -i 's/.* ${DOMAIN}$/${address}  ${DOMAIN}/' /etc/hosts ${INIT_OS}
    systemctl restart kubelet
    pkill -x kube-proxy || [ $? = 1 ]`;
  await Promise.all(lab.nodes.map((node) => node.run(repoint)));
}

/** Adds the host `lb`, which KubeKey does not know, with haproxy in front of the masters. */
export async function switchToExternalBalancer(lab: Lab, address: string) {
  const balancer = await lab.addHost("lb", address, { plain: true });
  const configuration = lines(
    ["defaults", "  mode tcp", "  timeout connect 2s", "  timeout client 1h", "  timeout server 1h"],
    ["frontend kube-apiserver", "  bind *:6443", "  default_backend kube-apiserver", "backend kube-apiserver"],
    lab.masters.map((master) => `  server ${master.name} ${master.address}:6443 check inter 1s`),
  );
  await balancer.writeFile("/etc/haproxy/haproxy.cfg", configuration);
  await balancer.run("systemctl enable --now haproxy");
  await pointDomainAt(lab, address);
  return balancer;
}

/** Gives every master kube-vip's manifest, with a stand-in for the program. */
export async function switchToKubeVip(lab: Lab, address: string) {
  const start = async (master: Host) => {
    const programs = ["/bin/bash", "/usr/bin/curl", "/usr/sbin/keepalived"];
    await importImage(master, STAND_IN_IMAGE, programs, ["bash", "-c", STAND_IN]);
    await master.writeFile(KUBE_VIP_MANIFEST, kubeVipManifest(address));
  };
  await Promise.all(lab.masters.map(start));
  await pointDomainAt(lab, address);
}
