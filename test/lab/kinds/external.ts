// A cluster built by hand: etcd under systemd with one certificate for everything, and a keepalived address.
import type { Cluster } from "../cluster.ts";
import { looseEtcd } from "../debian.ts";
import { lines } from "../files.ts";
import type { Host } from "../host.ts";
import type { Release } from "../release.ts";
import type { Kind } from "./kind.ts";
import { installWithKubeadm, KUBEADM_LAYOUT } from "./kubeadm.ts";

const VIRTUAL_ADDRESS = "198.18.1.10";
const UNIT = "/etc/systemd/system/etcd.service";
const CA = "/etc/kubernetes/ssl/ca.pem";
const CA_KEY = "/etc/kubernetes/ssl/ca-key.pem";
const CERTIFICATE = "/etc/etcd/ssl/etcd.pem";
const KEY = "/etc/etcd/ssl/etcd-key.pem";

const clientUrl = (host: Host) => `https://${host.address}:2379`;
const peerUrl = (host: Host) => `https://${host.address}:2380`;

async function issueCertificate(authority: Host, members: Host[], others: Host[]) {
  const names = ["127.0.0.1", ...members.map((host) => host.address)].map((address) => `IP:${address}`);
  await authority.run(`
    mkdir -p /etc/kubernetes/ssl /etc/etcd/ssl
    openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /O=k8s/CN=etcd-ca -keyout ${CA_KEY} -out ${CA} \
      -addext keyUsage=critical,keyCertSign,cRLSign
    openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /O=k8s/CN=etcd -keyout ${KEY} -out ${CERTIFICATE} \
      -CA ${CA} -CAkey ${CA_KEY} -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=${names} \
      -addext keyUsage=critical,digitalSignature,keyEncipherment -addext extendedKeyUsage=serverAuth,clientAuth`);
  for (const host of others) {
    for (const path of [CA, CERTIFICATE, KEY]) await host.writeFile(path, await authority.readFile(path));
    await host.run(`chmod 600 ${KEY}`);
  }
}

async function startEtcd(host: Host, index: number, members: Host[]) {
  const flags = [
    `--name=etcd-host${index}`,
    ...["", "peer-"].flatMap((side) => [
      `--${side}cert-file=${CERTIFICATE}`,
      `--${side}key-file=${KEY}`,
      `--${side}trusted-ca-file=${CA}`,
      `--${side}client-cert-auth`,
    ]),
    `--initial-advertise-peer-urls=${peerUrl(host)}`,
    `--listen-peer-urls=${peerUrl(host)}`,
    `--listen-client-urls=${clientUrl(host)},https://127.0.0.1:2379`,
    `--advertise-client-urls=${clientUrl(host)}`,
    "--initial-cluster-token=etcd-cluster-0",
    `--initial-cluster=${members.map((member, number) => `etcd-host${number}=${peerUrl(member)}`)}`,
    "--initial-cluster-state=new",
    "--data-dir=/var/lib/etcd",
  ];
  const unit = lines(
    ["[Unit]", "Description=Etcd Server", "After=network.target", ""],
    ["[Service]", "Type=notify", "WorkingDirectory=/var/lib/etcd/"],
    `ExecStart=${["/usr/local/bin/etcd", ...flags].join(" \\\n  ")}`,
    ["Restart=on-failure", "RestartSec=5", "", "[Install]", "WantedBy=multi-user.target"],
  );
  await host.writeFile(UNIT, unit);
  await host.run("install -d -m 700 /var/lib/etcd; systemctl enable --now etcd");
}

async function startKeepalived(host: Host, priority: number) {
  const configuration = lines(
    ["global_defs {", "  script_user root", "  enable_script_security", "}"],
    ["vrrp_script apiserver {", `  script "/usr/bin/curl -skf -m 2 -o /dev/null https://127.0.0.1:6443/healthz"`],
    ["  interval 2", "  weight -20", "}"],
    ["vrrp_instance api {", "  state BACKUP", "  interface eth0", "  virtual_router_id 51", `  priority ${priority}`],
    ["  advert_int 1", "  virtual_ipaddress {", `    ${VIRTUAL_ADDRESS}`, "  }"],
    ["  track_script {", "    apiserver", "  }", "}"],
  );
  await host.writeFile("/etc/keepalived/keepalived.conf", configuration);
  await host.run("systemctl enable --now keepalived");
}

async function install(cluster: Cluster, release: Release) {
  const [m1, m2, m3, e1] = ["m1", "m2", "m3", "e1"].map((name) => cluster.host(name));
  const masters = [m1, m2, m3];
  const members = [m1, m2, e1];
  await issueCertificate(m1, members, [m2, m3, e1]);
  await Promise.all(members.map(startEtcd));
  await Promise.all(masters.map((host, index) => startKeepalived(host, 100 - index)));
  await installWithKubeadm(cluster, release, {
    controlPlaneEndpoint: `${VIRTUAL_ADDRESS}:6443`,
    apiServer: { certSANs: [...masters.flatMap((host) => [host.name, host.address]), VIRTUAL_ADDRESS] },
    etcd: { external: { endpoints: members.map(clientUrl), caFile: CA, certFile: CERTIFICATE, keyFile: KEY } },
  });
}

export const external: Kind = {
  name: "external",
  hosts: [
    { name: "m1", address: "198.18.1.1", master: true, member: true },
    { name: "m2", address: "198.18.1.2", master: true, member: true },
    { name: "m3", address: "198.18.1.3", master: true },
    { name: "w1", address: "198.18.1.21" },
    { name: "e1", address: "198.18.1.31", member: true, plain: true },
  ],
  layout: { ...KUBEADM_LAYOUT, etcd: UNIT, etcdClient: { cacert: CA, cert: CERTIFICATE, key: KEY } },
  layer: looseEtcd,
  install,
  sources: ["kinds/kubeadm.ts", "kinds/external.ts"],
};
