import { address, argumentsOf, critical } from "./config.ts";
import { ETCD, MANIFESTS, read, SERVER, TLS, write } from "./host.ts";
import { ENCRYPTION, sha256 } from "./pki.ts";

const IMAGES = JSON.parse(read(`${import.meta.dirname}/images.json`)!);

/** Files are mounted one by one, so a running pod does not see one that was replaced. A change makes a new pod. */
function writePod(name: string, flags: Record<string, string>, files: string[] = [], folders: string[] = []) {
  const named = [...new Set([...Object.values(flags).filter((value) => value.startsWith("/")), ...files])];
  const paths = [...folders, ...named];
  const container = {
    name,
    image: IMAGES[name],
    command: [name],
    args: Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    env: [{ name: "FILE_HASH", value: sha256(named.map(read).join()) }],
    volumeMounts: paths.map((mountPath, index) => ({ name: `path${index}`, mountPath })),
  };
  const volumes = paths.map((path, index) => ({ name: `path${index}`, hostPath: { path } }));
  const spec = { hostNetwork: true, terminationGracePeriodSeconds: 2, containers: [container], volumes };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "kube-system" }, spec };
  write(`${MANIFESTS}/${name}.yaml`, JSON.stringify(pod, null, 2));
}

export function writeEtcdPod() {
  const stems = ["server-client", "peer-server-client"].flatMap((stem) => [`${stem}.crt`, `${stem}.key`]);
  const files = [...stems, "server-ca.crt", "peer-ca.crt"].map((file) => `${TLS}/etcd/${file}`);
  writePod("etcd", { "config-file": `${ETCD}/config` }, files, [ETCD]);
}

export function writeControlPlanePods() {
  writePod("kube-apiserver", {
    "advertise-address": address,
    "allow-privileged": "true",
    "authorization-mode": "Node,RBAC",
    "bind-address": "0.0.0.0",
    "client-ca-file": `${TLS}/client-ca.crt`,
    "enable-admission-plugins": "NodeRestriction",
    "encryption-provider-config": ENCRYPTION,
    "etcd-cafile": `${TLS}/etcd/server-ca.crt`,
    "etcd-certfile": `${TLS}/etcd/client.crt`,
    "etcd-keyfile": `${TLS}/etcd/client.key`,
    "etcd-servers": "https://127.0.0.1:2379",
    "kubelet-certificate-authority": `${TLS}/server-ca.crt`,
    "kubelet-client-certificate": `${TLS}/client-kube-apiserver.crt`,
    "kubelet-client-key": `${TLS}/client-kube-apiserver.key`,
    "kubelet-preferred-address-types": "InternalIP",
    "secure-port": "6443",
    "service-account-issuer": `https://kubernetes.default.svc.${critical["cluster-domain"]}`,
    "service-account-key-file": `${TLS}/service.key`,
    "service-account-signing-key-file": `${TLS}/service.key`,
    "service-cluster-ip-range": critical["service-cidr"],
    "tls-cert-file": `${TLS}/serving-kube-apiserver.crt`,
    "tls-private-key-file": `${TLS}/serving-kube-apiserver.key`,
    ...argumentsOf("kube-apiserver-arg"),
  });
  writePod("kube-controller-manager", {
    kubeconfig: `${SERVER}/cred/controller.kubeconfig`,
    "root-ca-file": `${TLS}/server-ca.crt`,
    "secure-port": "0",
    "service-account-private-key-file": `${TLS}/service.key`,
    "use-service-account-credentials": "true",
  });
  writePod("kube-scheduler", { kubeconfig: `${SERVER}/cred/scheduler.kubeconfig`, "secure-port": "0" });
}
