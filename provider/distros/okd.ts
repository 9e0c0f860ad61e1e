import { sh } from "../formats/shell.ts";
import {
  CLIENT_CERTIFICATE,
  configuredComponents,
  ETCD_CA,
  ETCD_CONFIG,
  ETCD_SIGNED,
  FIRST_NODE_CONFIG,
  MASTER_CA,
  MASTER_CONFIG,
  MASTER_FOLDER,
  MASTER_UNITS,
  NODE_CONFIG,
  NODE_FOLDER,
  NODE_UNITS,
  NOTHING_SIGNED,
  OKD,
  PODS,
  readComponents,
  UPSTREAM_RESOLVERS,
} from "../installers/playbooks/layout.ts";
import type { Distro } from "../model/layout.ts";

const CONFIGS = [MASTER_CONFIG, NODE_CONFIG, FIRST_NODE_CONFIG];

const PROBE_SCRIPT = sh`
  [ ! -d /etc/etcd/ca ] || [ -d ${ETCD_SIGNED} ] || echo note ${NOTHING_SIGNED}
  if [ -d ${NODE_FOLDER} ]; then
    echo note origin
    for id in $(pids openshift); do
      if grep -qzx api /proc/$id/cmdline; then started kube-apiserver $id; fi
      if grep -qzx controllers /proc/$id/cmdline; then started kube-controller-manager $id; started kube-scheduler $id; fi
    done
    main=$(systemctl show -p MainPID ${NODE_UNITS}) || exit
    for id in $(echo "$main" | grep -o '[1-9][0-9]*$'); do started kubelet $id; done
  fi`;

/** OKD 3.9 to 3.11, as openshift-ansible installs it. */
export const okd: Distro = {
  name: OKD,
  // A folder without them is a layout that has to be refused, not a blank host.
  detect: ({ files, notes = {} }) => "origin" in notes || CONFIGS.some((path) => path in files),
  caveat: "OKD support is tested against a stand-in, not against OKD itself.",
  setsUpHosts: true,
  keys: ["playbooks", "nodeGroup", "systemReserved", "kubeReserved"],
  probed: {
    patterns: [...CONFIGS, ...MASTER_CA, ...ETCD_CA, CLIENT_CERTIFICATE, UPSTREAM_RESOLVERS, ETCD_CONFIG],
    units: [...NODE_UNITS, ...MASTER_UNITS],
    script: PROBE_SCRIPT,
  },
  wanted: (host) => {
    const components = configuredComponents(host);
    return {
      files: components.flatMap(({ files }) => files),
      dataDir: components.find(({ name }) => name === "etcd")?.dataDir,
    };
  },
  components: readComponents,
  // The kubelet's kubeconfig may name its certificate by a relative path. A master's may be the administrator's still.
  read: ({ certificates, nodeName }) => {
    const { commonName = "" } = certificates.find(({ path }) => path === CLIENT_CERTIFICATE) ?? {};
    return { nodeName: /^system:node:(.+)/.exec(commonName)?.[1] ?? nodeName };
  },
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
