// KubeKey's own etcd: a systemd service that kubeadm treats as external.
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { DOMAIN } from "./node.ts";
import { schedule, writeScript, writeService } from "./units.ts";

export const ETCD_ENV = "/etc/etcd.env";
export const ETCD_SSL = "/etc/ssl/etcd/ssl";
export const ETCD_DATA = "/var/lib/etcd";
export const ETCD_BACKUPS = "/var/backups/kube_etcd";

const CA = `${ETCD_SSL}/ca.pem`;

export const etcdCredentials = (use: "member" | "admin" | "node", name: string) => ({
  cacert: CA,
  cert: `${ETCD_SSL}/${use}-${name}.pem`,
  key: `${ETCD_SSL}/${use}-${name}-key.pem`,
});

const url = (host: Host, port: 2379 | 2380) => `https://${host.address}:${port}`;

/** Every certificate names every host, and every member gets every file, the CA's key too. */
async function issueCertificates([first, ...others]: Host[], all: Host[]) {
  const service = ["etcd", "etcd.kube-system", "etcd.kube-system.svc", "etcd.kube-system.svc.cluster.local"];
  const names = [
    ...["localhost", ...service, DOMAIN, ...all.map((host) => host.name)].map((name) => `DNS:${name}`),
    ...["127.0.0.1", "::1", ...all.map((host) => host.address)].map((address) => `IP:${address}`),
  ];
  await first.run(`
    mkdir -p ${ETCD_SSL}; cd ${ETCD_SSL}
    issue() {
      openssl genrsa -traditional -out $1-key.pem 2048
      openssl req -x509 -days 3650 -key $1-key.pem -out $1.pem -subj /CN=etcd-"$@"
    }
    issue ca -addext keyUsage=critical,digitalSignature,keyEncipherment,keyCertSign
    for name in {member,admin,node}-{${[first, ...others].map((host) => host.name)}}; do
      issue $name -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=${names} \
        -addext keyUsage=critical,digitalSignature,keyEncipherment -addext extendedKeyUsage=serverAuth,clientAuth
    done`);
  const input = await first.run(`tar -cP ${ETCD_SSL} | base64`);
  await Promise.all(others.map((host) => host.run("base64 -d | tar -xP", { input })));
}

function environment(host: Host, members: Host[]) {
  const [member, admin] = [etcdCredentials("member", host.name), etcdCredentials("admin", host.name)];
  const tls = (prefix: string) => [
    `${prefix}_TRUSTED_CA_FILE=${CA}`,
    `${prefix}_CERT_FILE=${member.cert}`,
    `${prefix}_KEY_FILE=${member.key}`,
    `${prefix}_CLIENT_CERT_AUTH=true`,
  ];
  return lines(
    ["# Read by etcd.service", `ETCD_DATA_DIR=${ETCD_DATA}`, `ETCD_ADVERTISE_CLIENT_URLS=${url(host, 2379)}`],
    [`ETCD_INITIAL_ADVERTISE_PEER_URLS=${url(host, 2380)}`, "ETCD_INITIAL_CLUSTER_STATE=new", "ETCD_METRICS=basic"],
    `ETCD_LISTEN_CLIENT_URLS=${url(host, 2379)},https://127.0.0.1:2379`,
    ["ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd", `ETCD_LISTEN_PEER_URLS=${url(host, 2380)}`],
    [`ETCD_NAME=etcd-${host.name}`, "ETCD_PROXY=off", "ETCD_ENABLE_V2=true"],
    `ETCD_INITIAL_CLUSTER=${members.map((one) => `etcd-${one.name}=${url(one, 2380)}`)}`,
    ["ETCD_ELECTION_TIMEOUT=5000", "ETCD_HEARTBEAT_INTERVAL=250", "ETCD_AUTO_COMPACTION_RETENTION=8"],
    ["ETCD_SNAPSHOT_COUNT=10000", "ETCD_METRICS=basic", ""],
    [...tls("ETCD"), "", ...tls("ETCD_PEER"), ""],
    ["ETCDCTL_ENDPOINTS=https://127.0.0.1:2379", `ETCDCTL_CA_FILE=${CA}`],
    [`ETCDCTL_KEY_FILE=${admin.key}`, `ETCDCTL_CERT_FILE=${admin.cert}`],
  );
}

async function scheduleBackups(host: Host) {
  const { cert, key } = etcdCredentials("admin", host.name);
  await writeScript(host, "etcd-backup.sh", [
    "set -euo pipefail",
    "ETCDCTL_PATH='/usr/local/bin/etcdctl'",
    `ENDPOINTS='${url(host, 2379)}'`,
    `BACKUP_DIR="${ETCD_BACKUPS}/etcd-$(date +%Y-%m-%d-%H-%M-%S)"`,
    `ETCDCTL_CERT="${cert}"`,
    `ETCDCTL_KEY="${key}"`,
    `ETCDCTL_CA_FILE="${CA}"`,
    `mkdir -p "$BACKUP_DIR"`,
    `ETCDCTL_API=3 timeout 20 $ETCDCTL_PATH snapshot save "$BACKUP_DIR/snapshot.db" --endpoints="$ENDPOINTS" \\`,
    `  --cacert="$ETCDCTL_CA_FILE" --cert="$ETCDCTL_CERT" --key="$ETCDCTL_KEY"`,
    `ls -dt ${ETCD_BACKUPS}/* | tail -n +6 | xargs rm -rf`,
  ]);
  await schedule(host, "backup-etcd", "etcd-backup.sh", "*-*-* 02:00:00");
}

async function startMember(host: Host, members: Host[]) {
  await host.writeFile(ETCD_ENV, environment(host, members));
  await writeService(host, "etcd", [
    ...["User=root", "Type=notify", `EnvironmentFile=${ETCD_ENV}`, "ExecStart=/usr/local/bin/etcd"],
    ...["NotifyAccess=all", "Restart=always", "RestartSec=10s"],
  ]);
  await host.run(`systemctl enable --now etcd; sed -i '/CLUSTER_STATE/s/new/existing/' ${ETCD_ENV}`);
  await scheduleBackups(host);
}

/** Returns the `etcd` of kubeadm's ClusterConfiguration, by which all masters use the first one's certificate. */
export async function installEtcd(members: Host[], all: Host[]) {
  await issueCertificates(members, all);
  await Promise.all(members.map((host) => startMember(host, members)));
  const { cacert: caFile, cert: certFile, key: keyFile } = etcdCredentials("node", members[0].name);
  return { external: { endpoints: members.map((host) => url(host, 2379)), caFile, certFile, keyFile } };
}
