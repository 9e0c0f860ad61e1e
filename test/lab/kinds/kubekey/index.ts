import type { Kind, Layout } from "../kind.ts";
import { KUBEADM_LAYOUT } from "../kubeadm.ts";
import { ETCD_ENV, etcdCredentials } from "./etcd.ts";
import { type Choices, installLikeKubekey } from "./install.ts";
import { bareSystem, loosePrograms } from "./programs.ts";

const SOURCES = ["etcd", "haproxy", "image", "install", "login", "node", "units"];

function kubekeyKind(name: string, choices: Choices, layout: Partial<Layout> = {}): Kind {
  return {
    name,
    hosts: [
      ...[1, 2, 3].map((number) => ({ name: `m${number}`, address: `198.18.1.${number}`, master: true, member: true })),
      { name: "w1", address: "198.18.1.21" },
    ],
    layout: { ...KUBEADM_LAYOUT, endpointIsInternal: true, ...layout },
    layer: bareSystem,
    programs: (release) => loosePrograms(release, { etcd: choices.etcd === "kubekey" }),
    install: (cluster, release) => installLikeKubekey(cluster, release, choices),
    sources: ["kinds/kubeadm.ts", ...SOURCES.map((file) => `kinds/kubekey/${file}.ts`)],
  };
}

export const KUBEKEY_KINDS: Kind[] = [
  kubekeyKind(
    "kubekey",
    { etcd: "kubekey", haproxy: true },
    { etcd: ETCD_ENV, etcdClient: etcdCredentials("node", "m1") },
  ),
  kubekeyKind("kubekey-stacked", { etcd: "kubeadm", haproxy: false }),
];
