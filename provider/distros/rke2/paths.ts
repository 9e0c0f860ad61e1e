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
export const ETCD = `${SERVER}/db/etcd`;
export const ETCD_CONFIG = `${ETCD}/config`;
export const TOMBSTONE = `${ETCD}/tombstone`;
export const ETCD_TLS = `${SERVER}/tls/etcd`;
export const PEER_CERTIFICATE = `${ETCD_TLS}/peer-server-client.crt`;
export const KUBELET_KUBECONFIG = `${AGENT}/kubelet.kubeconfig`;

/** Where the installer puts the programs when /usr/local is read-only. */
export const OTHER_PROGRAMS = "/opt/rke2/bin";
export const SUPERVISOR_PORT = 9345;
export const UNITS = ["rke2-server", "rke2-agent"] as const;
export type Unit = (typeof UNITS)[number];
