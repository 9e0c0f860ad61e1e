export const CONFIG_FOLDER = "/etc/rancher/rke2";
export const CONFIG = `${CONFIG_FOLDER}/config.yaml`;
export const DROP_INS = `${CONFIG}.d`;
export const REGISTRIES = `${CONFIG_FOLDER}/registries.yaml`;
export const ADMIN_KUBECONFIG = `${CONFIG_FOLDER}/rke2.yaml`;
export const NODE_PASSWORD = "/etc/rancher/node/password";

export const DATA = "/var/lib/rancher/rke2";
export const SERVER = `${DATA}/server`;
export const AGENT = `${DATA}/agent`;
export const TOKEN = `${SERVER}/token`;
export const AGENT_TOKEN = `${SERVER}/agent-token`;
export const MANIFESTS = `${SERVER}/manifests`;
export const DB = `${SERVER}/db`;
/** A file that shows in `DB` only while a reset has its scratch folder mounted there. */
export const SCRATCH_MARK = "kubemend-scratch";
export const ETCD = `${DB}/etcd`;
export const ETCD_CONFIG = `${ETCD}/config`;
export const TOMBSTONE = `${ETCD}/tombstone`;
export const ETCD_TLS = `${SERVER}/tls/etcd`;
export const PEER_CERTIFICATE = `${ETCD_TLS}/peer-server-client.crt`;
export const KUBELET_KUBECONFIG = `${AGENT}/kubelet.kubeconfig`;
export const POD_MANIFESTS = `${AGENT}/pod-manifests`;
export const GENERATED_PODS = [
  "etcd",
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
  "cloud-controller-manager",
  "kube-proxy",
].map((name) => `${POD_MANIFESTS}/${name}.yaml`);

export const SUPERVISOR_PORT = 9345;
export const UNITS = ["rke2-server", "rke2-agent"] as const;
export type Unit = (typeof UNITS)[number];

/** Shell patterns of the files that the owner sets RKE2 up with. */
export const SETTINGS = [
  CONFIG,
  `${DROP_INS}/*.yaml`,
  `${DROP_INS}/*.yml`,
  REGISTRIES,
  ...UNITS.flatMap((unit) => [`/etc/default/${unit}`, `/etc/sysconfig/${unit}`]),
];
