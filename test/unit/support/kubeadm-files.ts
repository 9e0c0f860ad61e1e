import { stringify } from "yaml";
import { memoised } from "./memoised.ts";
import { authority, leaf } from "./pki.ts";

export const K = "/etc/kubernetes";
export const PKI = `${K}/pki`;
export const ETCD_MANIFEST = `${K}/manifests/etcd.yaml`;
export const API_MANIFEST = `${K}/manifests/kube-apiserver.yaml`;
export const KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env";
export const KUBELET_UNIT = {
  "/usr/lib/systemd/system/kubelet.service": "[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\n",
  "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": `[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=${K}/bootstrap-kubelet.conf --kubeconfig=${K}/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-${KUBELET_FLAGS}
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS
`,
};

export const yaml = (value) => stringify(value, { indentSeq: false, lineWidth: 0 });
const base64 = (text) => Buffer.from(text).toString("base64");
const pair = (stem, { certificate, key }) => ({ [`${PKI}/${stem}.crt`]: certificate, [`${PKI}/${stem}.key`]: key });

export function kubeconfig(server, ca, client) {
  const user =
    typeof client === "string"
      ? { "client-certificate": client, "client-key": client }
      : client && { "client-certificate-data": base64(client.certificate), "client-key-data": base64(client.key) };
  return yaml({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "kubernetes", cluster: { "certificate-authority-data": base64(ca.certificate), server } }],
    contexts: [{ name: "default", context: { cluster: "kubernetes", user: "default" } }],
    "current-context": "default",
    users: user ? [{ name: "default", user }] : null,
  });
}

function manifest(name, { flags, mounts, probed = "127.0.0.1", annotations }) {
  const command = [name, ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)];
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { annotations, name, namespace: "kube-system" },
    spec: {
      containers: [{ command, image: `images.test/${name}:v1`, livenessProbe: { httpGet: { host: probed } }, name }],
      hostNetwork: true,
      volumes: mounts.map((path, index) => ({ hostPath: { path }, name: `volume-${index}` })),
    },
  };
  return { [`${K}/manifests/${name}.yaml`]: yaml(pod) };
}

export const kubeletFiles = memoised(({ name, server, pki }) => {
  const ca = authority(pki);
  const path = "/var/lib/kubelet/pki/kubelet-client-current.pem";
  const { certificate, key } = leaf(ca, `/O=system:nodes/CN=system:node:${name}`);
  return {
    [path]: certificate + key,
    [`${PKI}/ca.crt`]: ca.certificate,
    [`${K}/kubelet.conf`]: kubeconfig(`https://${server}`, ca, path),
    [KUBELET_FLAGS]: 'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/containerd/containerd.sock"\n',
    "/var/lib/kubelet/config.yaml": yaml({ authentication: { x509: { clientCAFile: `${PKI}/ca.crt` } } }),
  };
});

function etcdFiles({ name, address, earlier, pki }) {
  const ca = authority(`${pki}-etcd`);
  const names = [name, "localhost", address, "127.0.0.1"];
  return {
    ...pair("etcd/ca", ca),
    ...pair("etcd/server", leaf(ca, `/CN=${name}`, names)),
    ...pair("etcd/peer", leaf(ca, `/CN=${name}`, names.toReversed())),
    ...pair("apiserver-etcd-client", leaf(ca, "/CN=kube-apiserver-etcd-client")),
    ...manifest("etcd", {
      annotations: { "kubeadm.kubernetes.io/etcd.advertise-client-urls": `https://${address}:2379` },
      mounts: ["/var/lib/etcd", `${PKI}/etcd`],
      flags: {
        "advertise-client-urls": `https://${address}:2379`,
        "cert-file": `${PKI}/etcd/server.crt`,
        "data-dir": "/var/lib/etcd",
        "initial-advertise-peer-urls": `https://${address}:2380`,
        "initial-cluster": [...earlier, { name, address }].map((one) => `${one.name}=https://${one.address}:2380`),
        ...(earlier.length > 0 && { "initial-cluster-state": "existing" }),
        "key-file": `${PKI}/etcd/server.key`,
        "listen-client-urls": `https://127.0.0.1:2379,https://${address}:2379`,
        "listen-peer-urls": `https://${address}:2380`,
        name,
        "peer-cert-file": `${PKI}/etcd/peer.crt`,
        "peer-key-file": `${PKI}/etcd/peer.key`,
        "peer-trusted-ca-file": `${PKI}/etcd/ca.crt`,
        "trusted-ca-file": `${PKI}/etcd/ca.crt`,
      },
    }),
  };
}

/** What kubeadm leaves on a stacked master. `earlier` are the masters that were there when it joined. */
export const masterFiles = memoised(({ name, address, earlier, endpoint, pki }) => {
  const ca = authority(pki);
  const local = `${address}:6443`;
  const controller = (short, flags) => ({
    [`${K}/${short}.conf`]: kubeconfig(`https://${local}`, ca, leaf(ca, `/CN=system:kube-${short}`)),
    ...manifest(`kube-${short}`, {
      mounts: [`${K}/${short}.conf`],
      flags: { "bind-address": "127.0.0.1", kubeconfig: `${K}/${short}.conf`, ...flags },
    }),
  });
  const names = [...new Set([name, "kubernetes", "10.96.0.1", address, endpoint.split(":")[0]])];
  return {
    ...kubeletFiles({ name, server: local, pki }),
    ...etcdFiles({ name, address, earlier, pki }),
    ...pair("ca", ca),
    ...pair("apiserver", leaf(ca, "/CN=kube-apiserver", names)),
    [`${PKI}/sa.key`]: authority(`${pki}-tokens`).key,
    [`${K}/admin.conf`]: kubeconfig(`https://${endpoint}`, ca, leaf(ca, "/O=system:masters/CN=kubernetes-admin")),
    ...controller("scheduler", {}),
    ...controller("controller-manager", { "cluster-signing-key-file": `${PKI}/ca.key` }),
    ...manifest("kube-apiserver", {
      annotations: { "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": local },
      probed: address,
      mounts: [PKI, "/etc/ssl/certs"],
      flags: {
        "advertise-address": address,
        "client-ca-file": `${PKI}/ca.crt`,
        "etcd-cafile": `${PKI}/etcd/ca.crt`,
        "etcd-certfile": `${PKI}/apiserver-etcd-client.crt`,
        "etcd-keyfile": `${PKI}/apiserver-etcd-client.key`,
        "etcd-servers": "https://127.0.0.1:2379",
        "secure-port": 6443,
        "service-account-signing-key-file": `${PKI}/sa.key`,
        "tls-cert-file": `${PKI}/apiserver.crt`,
        "tls-private-key-file": `${PKI}/apiserver.key`,
      },
    }),
  };
});
