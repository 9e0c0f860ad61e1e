import { matchesAny } from "../formats/paths.ts";
import { componentsOn } from "../installers/rke2/components.ts";
import { unitFiles } from "../installers/rke2/config.ts";
import { sharedFiles } from "../installers/rke2/inherit.ts";
import * as paths from "../installers/rke2/paths.ts";
import { ownersManifests, PROBE_SCRIPT } from "../installers/rke2/probe.ts";
import type { Distro } from "../model/layout.ts";

const { AGENT, CONFIG, DROP_INS, ETCD, ETCD_TLS, KUBELET_KUBECONFIG, SERVER, TOKEN, UNITS } = paths;

// RKE2's manifests and its kubelet's flags are generated, so there is nothing of the kind to look after.
const NOWHERE = "/nonexistent";

/** RKE2's own charts are never read. */
function isOwnersManifest(path: string): boolean {
  return matchesAny(path, [paths.MANIFESTS, paths.POD_MANIFESTS]) && !paths.GENERATED_PODS.includes(path);
}

export const rke2: Distro = {
  name: "RKE2",
  caveat: "This is RKE2. kubemend's repairs of it were tested against a stand-in, not against RKE2 itself.",
  detect: ({ files, units }) =>
    KUBELET_KUBECONFIG in files || TOKEN in files || UNITS.some((unit) => units[unit]?.enabled || units[unit]?.active),
  balancedPorts: [paths.SUPERVISOR_PORT],
  keepsClusterId: true,
  setsUpHosts: true,
  nodeOfMember: (name) => name.replace(/-[0-9a-f]{8}$/, ""),
  probed: {
    units: UNITS,
    patterns: [
      TOKEN,
      paths.AGENT_TOKEN,
      `${SERVER}/tls/client-ca.crt ${SERVER}/tls/client-ca.key ${ETCD_TLS}`,
      `${paths.ETCD_CONFIG} ${paths.TOMBSTONE} ${paths.DB}/${paths.SCRATCH_MARK}`,
      `${KUBELET_KUBECONFIG} ${AGENT}/server-ca.crt ${AGENT}/client-kubelet.crt`,
    ],
    script: PROBE_SCRIPT,
  },
  wanted: (host) => ({
    dataDir: ETCD,
    files: [...ownersManifests(host), ...(TOKEN in host.files ? sharedFiles(host, "rke2-server") : [])],
  }),
  components: componentsOn,
  manifests: NOWHERE,
  adminKubeconfigs: [paths.ADMIN_KUBECONFIG],
  unnamedFiles: {},
  kubeletFlagFile: NOWHERE,
  kubeletServingPair: [],
  installerFiles: [
    CONFIG,
    `${DROP_INS}/*.yaml`,
    `${DROP_INS}/*.yml`,
    paths.REGISTRIES,
    ...UNITS.flatMap((unit) => [`/etc/default/${unit}`, `/etc/sysconfig/${unit}`]),
  ],
  ownersFiles: (host) => [
    ...UNITS.flatMap((unit) => unitFiles(host, unit)),
    ...Object.keys(host.files).filter(isOwnersManifest),
  ],
  storedConfiguration: [],
  perHostSettings: () => [],
  // A server labels its own Node, and runs workloads unless its owner taints it.
  marks: () => ({ masterLabels: [], masterTaints: [] }),
};
