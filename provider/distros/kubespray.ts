import { mapOf, openMoves } from "../analyze/addresses/moves.ts";
import { addressesIn, hostOf, joinHostPort, splitHostPort } from "../formats/address.ts";
import { withoutComments } from "../formats/backends.ts";
import { listChange } from "../formats/node-changes.ts";
import type { StoredConfiguration } from "../formats/stored-object.ts";
import { cloningWith } from "../installers/cloning/index.ts";
import { type ClusterState, reachable } from "../model/cluster-state.ts";
import type { NodeAddon } from "../model/layout.ts";
import type { HostSetup, Probe } from "../model/probe.ts";
import { type Check, failures, listOf, type Problem } from "../problem.ts";
import { type NodeSpec, runsKubelet } from "../spec/spec.ts";
import type { Distro } from "./distro.ts";
import { kubeadm, kubeletDialsLoopback } from "./kubeadm.ts";
import { kubekey } from "./kubekey.ts";
import { followInventory, followVariables, MEMBER_PREFIX } from "./kubespray-inventory.ts";

const KUBELET_ENV = "/etc/kubernetes/kubelet.env";
const KUBELET_SETTINGS = "/etc/kubernetes/kubelet-config.yaml";
const JOIN_SETTINGS = "/etc/kubernetes/kubeadm-controlplane.yaml";
const KUBELET_UNIT = "/etc/systemd/system/kubelet.service";
const ETCD_PKI = "/etc/ssl/etcd/ssl";
const EVENTS_ENV = "/etc/etcd-events.env";
const PROGRAM_FOLDERS = ["/usr/local/bin", "/opt/bin"];
const ETCDCTL = PROGRAM_FOLDERS.map((folder) => `${folder}/etcdctl.sh`);

const isMaster = ({ roles }: NodeSpec): boolean => roles.includes("control-plane");

const PROXIES = Object.entries({ "nginx-proxy": "/etc/nginx/nginx.conf", haproxy: "/etc/haproxy/haproxy.cfg" }).map(
  ([name, settings]): NodeAddon => ({
    name,
    belongsOn: (node) => runsKubelet(node) && !isMaster(node),
    // An API server that binds one address leaves loopback to the proxy.
    mayBeOnMasters: true,
    files: [`${kubeadm.manifests}/${name}.yml`, settings],
  }),
);

/** Arch Linux's package of the kubelet has a kubelet.env too, and KubeKey has the same files for etcd. */
function detect({ files }: Probe): boolean {
  const hasUnit = files[KUBELET_UNIT]?.content.includes("$KUBELET_CLOUDPROVIDER") ?? false;
  return hasUnit || (KUBELET_ENV in files && KUBELET_SETTINGS in files) || ETCDCTL.some((path) => path in files);
}

/** The other masters joined through the first. That counts only while their certificates still name it. */
function endpointOn({ files, components, certificates }: HostSetup): { path: string; endpoint: string } | undefined {
  const served = certificates.find(({ path }) => path === components["kube-apiserver"]?.flags["tls-cert-file"]);
  const path = JOIN_SETTINGS in files ? JOIN_SETTINGS : "/etc/kubernetes/kubeadm-config.yaml";
  const [, endpoint = ""] = /(?:apiServer|controlPlane)Endpoint: *"?([^\s"]+)/.exec(files[path]?.content ?? "") ?? [];
  return served?.names.includes(hostOf(endpoint)) ? { path, endpoint } : undefined;
}

/** With the API down, it may not be known which master its stored settings name, so the step looks for itself. */
function withHeir(stored: StoredConfiguration): StoredConfiguration {
  return {
    ...stored,
    follow(key, value, changes) {
      const named = splitHostPort(/(?:server: https:\/\/|controlPlaneEndpoint: "?)([^\s"]+)/.exec(value)?.[1] ?? "");
      const { keep, add, drop } = listChange("control-plane", changes);
      const heir = keep[0] ?? add[0]?.address;
      const endpoint = named && heir && drop.includes(named.host) ? joinHostPort(heir, named.port) : undefined;
      return stored.follow(key, value, { ...changes, endpoint: changes.endpoint ?? endpoint });
    },
  };
}

function refusals(cluster: ClusterState): Problem[] {
  const remedy = "Use Kubespray's own playbooks. `kubemend check`, `status` and `backup` do work on it.";
  return reachable(cluster).flatMap(({ node, host: { files, components } }) => {
    const inDocker = components.etcd?.definition.some((path) =>
      /^Exec.*\bdocker rm\b/m.test(files[path]?.content ?? ""),
    );
    return failures(node.name, [
      [inDocker, "its etcd is of Kubespray's type docker, which kubemend cannot repair.", remedy],
      [EVENTS_ENV in files, "it has Kubespray's second cluster, etcd-events, which kubemend cannot repair.", remedy],
    ]);
  });
}

function warnings({ spec, ledger, observed }: ClusterState): Problem[] {
  const open = openMoves(ledger);
  const map = mapOf(open);
  const reused = Object.values(map).filter((address) => address in map);
  const undecided = Object.entries(observed.inventory?.beside ?? {}).filter(
    ([path, content]) =>
      path.startsWith("group_vars") && addressesIn(withoutComments(content)).some((one) => reused.includes(one)),
  );
  const checks: Check[] = [
    [
      !spec.inventory,
      "Kubespray's inventory will be out of date, and its next run would bring the old hosts back.",
      "Name it under kubemend:inventory to keep it true.",
    ],
    [
      undecided.length > 0,
      `An address that passes to another machine stays as it is in ${listOf(undecided.map(([path]) => path))}.`,
      "Correct it by hand.",
    ],
    [
      true,
      "Ansible's fact cache, in /tmp on the machine that runs Kubespray, keeps the hosts as they were for a day.",
      "Give its next playbook --flush-cache, and no --limit.",
    ],
  ];
  return open.length > 0 ? checks.flatMap(([isDue, found, remedy]) => (isDue ? { found, remedy } : [])) : [];
}

/** kubeadm, with loose programs, a kubelet unit of its own, a proxy on each worker, and by default etcd under systemd. */
export const kubespray: Distro = {
  ...kubeadm,
  name: "Kubespray",
  wraps: kubeadm.name,
  installer: cloningWith(warnings, refusals),
  detect,
  probed: { ...kubeadm.probed, patterns: [KUBELET_ENV, KUBELET_SETTINGS, EVENTS_ENV] },
  memberPrefix: MEMBER_PREFIX,
  unnamedFiles: {
    // The kubelet reads none of these. But the playbooks would reset a master that has no config.yaml.
    kubelet: ["config.yaml", "instance-config.yaml", "kubeadm-flags.env"].map((name) => `/var/lib/kubelet/${name}`),
    etcd: [ETCD_PKI],
    "kube-apiserver": [ETCD_PKI],
  },
  personalFiles: kubekey.personalFiles,
  kubeletFlagFile: KUBELET_ENV,
  installerFiles: [
    ...kubeadm.installerFiles,
    "/etc/kubernetes/kubeadm-client.conf",
    "/etc/kubernetes/cluster-info-discovery-kubeconfig.yaml",
    "/etc/ssl/etcd/openssl.conf",
  ],
  follow: (path, { nodeList, joined, left }) =>
    path === KUBELET_UNIT ? [{ kind: "allowed-addresses", nodeChanges: { nodeList, joined, left } }] : [],
  inventory: followInventory,
  inventoryVariables: followVariables,
  hostsBlock: { markers: ["# Ansible inventory hosts BEGIN", "# Ansible inventory hosts END"], copies: [] },
  endpointOn,
  namesHosts: true,
  links: { "/etc/kubernetes/pki": "/etc/kubernetes/ssl" },
  snapshots: ["/var/backups/etcd-*/snapshot.db"],
  programFolders: ["/opt/bin"],
  systemFiles: ["/etc/sysctl.conf"],
  localBalancer: (master) =>
    kubeletDialsLoopback(master) || PROXIES.some(({ files: [pod = ""] }) => pod in master.files),
  addons: [
    ...PROXIES,
    { name: "root's kubeconfig", belongsOn: isMaster, files: ["/root/.kube/config"] },
    ...PROGRAM_FOLDERS.flatMap((folder): NodeAddon[] => [
      {
        name: "etcdctl's wrapper",
        belongsOn: ({ roles }) => roles.includes("etcd"),
        files: [`${folder}/etcdctl.sh`],
        personal: true,
      },
      { name: "the certificates' script", belongsOn: isMaster, files: [`${folder}/k8s-certs-renew.sh`] },
    ]),
    {
      name: "the certificates' timer",
      belongsOn: isMaster,
      files: ["timer", "service"].map((type) => `/etc/systemd/system/k8s-certs-renew.${type}`),
      timers: ["k8s-certs-renew.timer"],
    },
  ],
  storedConfiguration: kubeadm.storedConfiguration.map(withHeir),
};
