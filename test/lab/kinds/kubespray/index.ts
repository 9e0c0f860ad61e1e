import type { HostPlan, Kind } from "../kind.ts";
import { KUBEADM_LAYOUT } from "../kubeadm.ts";
import { ETCD_ENV, etcdCredentials } from "../kubekey/etcd.ts";
import { type Choices, installLikeKubespray } from "./install.ts";
import { PKI } from "./node.ts";
import { bareSystem, loosePrograms } from "./software.ts";

const ETCD_LAYOUTS = {
  host: { etcd: ETCD_ENV, etcdClient: etcdCredentials("node", "m1") },
  kubeadm: {
    etcdClient: {
      cacert: `${PKI}/etcd/ca.crt`,
      cert: `${PKI}/etcd/healthcheck-client.crt`,
      key: `${PKI}/etcd/healthcheck-client.key`,
    },
  },
};

function kubesprayKind(name: string, choices: Choices): Kind {
  const hosts: HostPlan[] = [
    ...[1, 2, 3].map((number) => ({ name: `m${number}`, address: `198.18.1.${number}`, master: true, member: true })),
    { name: "w1", address: "198.18.1.21" },
  ];
  return {
    name,
    hosts: choices.proxy ? hosts : [...hosts, { name: "lb", address: "198.18.1.10", plain: true }],
    layout: { ...KUBEADM_LAYOUT, endpointIsInternal: true, ...ETCD_LAYOUTS[choices.etcd] },
    layer: bareSystem,
    programs: loosePrograms,
    install: (cluster, release) => installLikeKubespray(cluster, release, choices),
    sources: ["kinds/kubeadm.ts", ...["etcd", "install", "node", "proxy"].map((file) => `kinds/kubespray/${file}.ts`)],
  };
}

export const KUBESPRAY_KINDS = [
  kubesprayKind("kubespray", { etcd: "host", proxy: "nginx" }),
  kubesprayKind("kubespray-stacked", { etcd: "kubeadm", proxy: "haproxy" }),
  kubesprayKind("kubespray-balanced", { etcd: "host" }),
];
