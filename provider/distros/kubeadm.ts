import { hostOf, isLoopback } from "../formats/address.ts";
import { editClusterConfiguration, editClusterStatus, perHostArguments } from "../formats/kubeadm-config.ts";
import { readKubeconfig, setServer } from "../formats/kubeconfig.ts";
import { followNames, followUrls } from "../formats/node-changes.ts";
import type { ObjectChanges } from "../formats/stored-object.ts";
import { atLeast } from "../formats/version.ts";
import { mastersDisagree } from "../installers/cloning/causes/masters-disagree.ts";
import { settingRejected } from "../installers/cloning/causes/setting-rejected.ts";
import { CLONING } from "../installers/cloning/index.ts";
import type { Probe } from "../model/probe.ts";
import type { Distro } from "./distro.ts";

const ROLE = "node-role.kubernetes.io";

const dialsLoopback = (kubeconfig = ""): boolean => isLoopback(hostOf(readKubeconfig(kubeconfig)?.server ?? ""));

export const kubeletDialsLoopback = ({ files }: Probe): boolean =>
  dialsLoopback(files["/etc/kubernetes/kubelet.conf"]?.content);

/** What dials its own node's balancer has no use for the endpoint. */
function followEndpoint(key: string, value: string, { endpoint }: ObjectChanges): string {
  const follows = endpoint && key.startsWith("kubeconfig") && !dialsLoopback(value);
  return follows ? setServer(value, `https://${endpoint}`) : value;
}

function followKubeadmConfig(key: string, value: string, changes: ObjectChanges): string {
  if (key === "ClusterStatus") {
    const masters = changes.joined.filter(({ role }) => role === "control-plane");
    const left = changes.left.filter(({ role }) => role === "control-plane").map(({ name }) => name);
    return editClusterStatus(
      value,
      masters.map((master) => ({ ...master, port: changes.apiPort })),
      left,
    );
  }
  if (key !== "ClusterConfiguration") return value;
  return editClusterConfiguration(value, {
    endpoint: changes.endpoint,
    apiNames: (names) => followNames(names, "control-plane", changes, changes.endpoint && hostOf(changes.endpoint)),
    etcdNames: (names) => followNames(names, "etcd", changes),
    etcdUrls: (urls) => followUrls(urls, changes),
  });
}

export const kubeadm: Distro = {
  name: "kubeadm",
  installer: CLONING,
  causes: [settingRejected, mastersDisagree],
  detect: ({ files }) =>
    ["/etc/kubernetes/kubelet.conf", "/etc/kubernetes/manifests/kube-apiserver.yaml"].some((path) => path in files),
  probed: { units: ["cri-docker"] },
  manifests: "/etc/kubernetes/manifests",
  adminKubeconfigs: ["/etc/kubernetes/admin.conf", "/etc/kubernetes/super-admin.conf"],
  unnamedFiles: { kubelet: ["/var/lib/kubelet/instance-config.yaml"] },
  kubeletFlagFile: "/var/lib/kubelet/kubeadm-flags.env",
  kubeletClientPem: "/var/lib/kubelet/pki/kubelet-client-current.pem",
  kubeletServingPair: ["/var/lib/kubelet/pki/kubelet.crt", "/var/lib/kubelet/pki/kubelet.key"],
  installerFiles: ["/etc/kubernetes/kubeadm*.yaml", "/root/kubeadm*.yaml"],
  hasKubeadmAddons: true,
  storedConfiguration: [
    { namespace: "kube-system", name: "kubeadm-config", follow: followKubeadmConfig },
    { namespace: "kube-public", name: "cluster-info", follow: followEndpoint },
    { namespace: "kube-system", name: "kube-proxy", readers: "k8s-app=kube-proxy", follow: followEndpoint },
  ],
  perHostSettings: (stored) => stored.flatMap(({ data }) => perHostArguments(data?.ClusterConfiguration ?? "")),
  marks: (version) => {
    const from = (minor: number, mark: string): string[] => (atLeast(version, 1, minor) ? [mark] : []);
    const before = (minor: number, mark: string): string[] => (atLeast(version, 1, minor) ? [] : [mark]);
    return {
      masterLabels: [
        ...before(24, `${ROLE}/master`),
        ...from(20, `${ROLE}/control-plane`),
        ...from(21, "node.kubernetes.io/exclude-from-external-load-balancers"),
      ],
      masterTaints: [...before(25, `${ROLE}/master:NoSchedule`), ...from(24, `${ROLE}/control-plane:NoSchedule`)],
      socketAnnotation: before(34, "kubeadm.alpha.kubernetes.io/cri-socket")[0],
    };
  },
};
