import { sh } from "../../clients/shell.ts";
import type { Distro } from "../distro.ts";
import {
  CLIENT_CERTIFICATE,
  configuredComponents,
  ETCD_CA,
  ETCD_CONFIG,
  FIRST_NODE_CONFIG,
  MASTER_CA,
  MASTER_CONFIG,
  MASTER_FOLDER,
  MASTER_UNITS,
  NODE_CONFIG,
  NODE_FOLDER,
  NODE_UNITS,
  OKD,
  PODS,
  readComponents,
  UPSTREAM_RESOLVERS,
} from "./layout.ts";

const CONFIGS = [MASTER_CONFIG, NODE_CONFIG, FIRST_NODE_CONFIG];

const FIND_STARTS = sh`
  if [ -d ${NODE_FOLDER} ]; then
    echo note origin
    for id in $(pids openshift); do
      if grep -qzx api /proc/$id/cmdline; then started kube-apiserver $id; fi
      if grep -qzx controllers /proc/$id/cmdline; then started kube-controller-manager $id; started kube-scheduler $id; fi
    done
    for id in $(systemctl show -p MainPID ${NODE_UNITS} | grep -o '[1-9][0-9]*$'); do started kubelet $id; done
  fi`;

/** OKD 3.9 to 3.11, as openshift-ansible installs it. */
export const okd: Distro = {
  name: OKD,
  // A folder without them is a layout that has to be refused, not a blank host.
  detect: ({ files, notes = {} }) => "origin" in notes || CONFIGS.some((path) => path in files),
  caveat: "OKD support is tested against a stand-in, not against OKD itself.",
  keys: ["playbooks", "nodeGroup", "systemReserved", "kubeReserved"],
  probed: {
    patterns: [...CONFIGS, ...MASTER_CA, ...ETCD_CA, CLIENT_CERTIFICATE, UPSTREAM_RESOLVERS, ETCD_CONFIG],
    units: [...NODE_UNITS, ...MASTER_UNITS],
    script: FIND_STARTS,
  },
  wanted: (host) => {
    const components = configuredComponents(host);
    return {
      files: components.flatMap(({ files }) => files),
      dataDir: components.find(({ name }) => name === "etcd")?.dataDir,
    };
  },
  components: readComponents,
  // The kubelet's kubeconfig may name its certificate by a relative path.
  read: ({ certificates, nodeName }) => ({
    nodeName:
      certificates.find(({ path }) => path === CLIENT_CERTIFICATE)?.commonName.replace("system:node:", "") ?? nodeName,
  }),
  manifests: PODS,
  adminKubeconfigs: [`${MASTER_FOLDER}/admin.kubeconfig`],
  unnamedFiles: {},
  kubeletFlagFile: "",
  kubeletServingPair: [],
  installerFiles: [],
  storedConfiguration: [],
  perHostSettings: () => [],
  marks: () => ({ masterLabels: ["node-role.kubernetes.io/master=true"], masterTaints: [] }),
};
