import { nameNotResolved } from "../installers/playbooks/causes/name-not-resolved.ts";
import { nodeGroupDiffers } from "../installers/playbooks/causes/node-group-differs.ts";
import { nodeGroupUnused } from "../installers/playbooks/causes/node-group-unused.ts";
import { scaleUpUnfinished } from "../installers/playbooks/causes/scale-up-unfinished.ts";
import { PLAYBOOK_INSTALLER } from "../installers/playbooks/index.ts";
import {
  CLIENT_CERTIFICATE,
  CONFIGS,
  configuredComponents,
  ETCD_CA,
  ETCD_CONFIG,
  ETCD_SIGNED,
  isInstalled,
  MASTER_CA,
  MASTER_FOLDER,
  MASTER_UNITS,
  NODE_FOLDER,
  NODE_UNITS,
  NOTHING_SIGNED,
  OKD,
  PODS,
  readComponents,
  UPSTREAM_RESOLVERS,
} from "../installers/playbooks/layout.ts";
import { observeOkd } from "../installers/playbooks/observe.ts";
import { shellFile } from "../scripts/load.ts";
import type { Distro } from "./distro.ts";

const PROBE_SCRIPT = shellFile("okd-host.sh", {
  NODE_FOLDER,
  ETCD_SIGNED,
  NOTHING_SIGNED,
  NODE_UNITS: NODE_UNITS.join(" "),
});

/** OKD 3.9 to 3.11, as openshift-ansible installs it. */
export const okd: Distro = {
  name: OKD,
  installer: PLAYBOOK_INSTALLER,
  causes: [nameNotResolved, scaleUpUnfinished, nodeGroupDiffers, nodeGroupUnused],
  observe: async (pool, observed) => ({ installer: await observeOkd(pool, observed) }),
  lacksApiServerProgram: "OKD 3 has no kube-apiserver of its own that could read them",
  detect: isInstalled,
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
  installerFiles: [],
  storedConfiguration: [],
  marks: () => ({ masterLabels: ["node-role.kubernetes.io/master=true"], masterTaints: [] }),
};
