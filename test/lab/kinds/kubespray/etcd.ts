// `etcd_deployment_type: host`: a systemd service that kubeadm treats as external.
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { ETCD_ENV, ETCD_SSL, etcdCredentials } from "../kubekey/etcd.ts";
import { writeService } from "../kubekey/units.ts";

const url = ({ address }: Host, port: number) => `https://${address}:${port}`;

/** Every certificate names every member, and has no key usage. Every member gets every file, the CA's key too. */
async function issueCertificates(members: Host[]) {
  const [first, ...others] = members;
  const names = [
    ...["localhost", ...members.map(({ name }) => name), "etcd.kube-system.svc", "etcd"].map((name) => `DNS:${name}`),
    ...[...members.map(({ address }) => address), "127.0.0.1", "::1"].map((address) => `IP:${address}`),
  ];
  await first.run(`
    install -d -m 700 ${ETCD_SSL}; cd ${ETCD_SSL}
    issue() { openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -keyout $1-key.pem -out $1.pem -subj /CN=etcd-"$@"; }
    issue ca
    for name in {member,admin,node}-{${members.map(({ name }) => name)}}; do
      issue $name -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:FALSE -addext subjectAltName=${names} \
        -addext extendedKeyUsage=clientAuth,serverAuth
    done
    chown etcd *; chmod 640 *`);
  const input = await first.run(`tar -cP ${ETCD_SSL} | base64`);
  await Promise.all(others.map((host) => host.run("base64 -d | tar -xP", { input })));
}

/** Members are named by their position in the inventory. */
function environment(host: Host, members: Host[]) {
  const nameOf = (one: Host) => `etcd${members.indexOf(one) + 1}`;
  const [{ cacert, cert, key }, admin] = [etcdCredentials("member", host.name), etcdCredentials("admin", host.name)];
  const tls = { TRUSTED_CA_FILE: cacert, CERT_FILE: cert, KEY_FILE: key, CLIENT_CERT_AUTH: "true" };
  const settings = {
    DATA_DIR: "/var/lib/etcd",
    ADVERTISE_CLIENT_URLS: url(host, 2379),
    INITIAL_ADVERTISE_PEER_URLS: url(host, 2380),
    INITIAL_CLUSTER_STATE: "new",
    LISTEN_CLIENT_URLS: `${url(host, 2379)},https://127.0.0.1:2379`,
    ELECTION_TIMEOUT: 5000,
    HEARTBEAT_INTERVAL: 250,
    INITIAL_CLUSTER_TOKEN: "k8s_etcd",
    LISTEN_PEER_URLS: url(host, 2380),
    NAME: nameOf(host),
    INITIAL_CLUSTER: members.map((one) => `${nameOf(one)}=${url(one, 2380)}`),
    AUTO_COMPACTION_RETENTION: 8,
    QUOTA_BACKEND_BYTES: 2 ** 31,
    ...tls,
    ...Object.fromEntries(Object.entries(tls).map(([name, value]) => [`PEER_${name}`, value])),
    EXPERIMENTAL_INITIAL_CORRUPT_CHECK: "True",
  };
  return lines(
    Object.entries(settings).map(([name, value]) => `ETCD_${name}=${value}`),
    ["ETCDCTL_ENDPOINTS=https://127.0.0.1:2379", `ETCDCTL_CACERT=${cacert}`],
    [`ETCDCTL_KEY=${admin.key}`, `ETCDCTL_CERT=${admin.cert}`],
  );
}

async function startMember(host: Host, members: Host[]) {
  const flags = Object.entries(etcdCredentials("admin", host.name)).map(([flag, path]) => `--${flag} ${path}`);
  await host.writeFile("/usr/local/bin/etcdctl.sh", lines("#!/bin/bash", `etcdctl ${flags.join(" ")} "$@"`));
  await host.writeFile(ETCD_ENV, environment(host, members));
  const restarts = ["NotifyAccess=all", "Restart=always", "RestartSec=10s"];
  const start = ["Type=notify", `EnvironmentFile=${ETCD_ENV}`, "ExecStart=/usr/local/bin/etcd"];
  await writeService(host, "etcd", [...start, ...restarts]);
  await host.run(`
    chmod 755 /usr/local/bin/etcdctl.sh
    systemctl enable --now etcd; sed -i '/CLUSTER_STATE/s/new/existing/' ${ETCD_ENV}`);
}

/** Returns the `etcd` of kubeadm's ClusterConfiguration, by which all masters use the first one's certificate. */
export async function installEtcd(members: Host[]) {
  await Promise.all(members.map((host) => host.run("useradd --system etcd")));
  await issueCertificates(members);
  await Promise.all(members.map((host) => startMember(host, members)));
  const { cacert: caFile, cert: certFile, key: keyFile } = etcdCredentials("node", members[0].name);
  return { external: { endpoints: members.map((host) => url(host, 2379)), caFile, certFile, keyFile } };
}
