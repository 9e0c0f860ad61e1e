import { matchesAny } from "../formats/paths.ts";
import { hashOf, toUtf8 } from "../formats/text.ts";
import { certificatesNotRenewed } from "../installers/rke2/causes/certificates-not-renewed.ts";
import { nodePasswordStale } from "../installers/rke2/causes/node-password-stale.ts";
import { registrationServerLeaves } from "../installers/rke2/causes/registration-server-leaves.ts";
import { serverRemoved } from "../installers/rke2/causes/server-removed.ts";
import { settingsNotInEffect } from "../installers/rke2/causes/settings-not-in-effect.ts";
import { snapshotScheduleDiffers } from "../installers/rke2/causes/snapshot-schedule-differs.ts";
import { componentsOn } from "../installers/rke2/components.ts";
import { unitFiles } from "../installers/rke2/config.ts";
import { RKE2_INSTALLER } from "../installers/rke2/index.ts";
import { passwordOf, sharedFiles } from "../installers/rke2/inherit.ts";
import * as paths from "../installers/rke2/paths.ts";
import { ownersManifests, PROBE_SCRIPT } from "../installers/rke2/probe.ts";
import type { Distro } from "./distro.ts";

const { AGENT, ETCD, ETCD_TLS, KUBELET_KUBECONFIG, SERVER, TOKEN, UNITS } = paths;

/** RKE2's own charts are never read. */
function isOwnersManifest(path: string): boolean {
  return matchesAny(path, [paths.MANIFESTS, paths.POD_MANIFESTS]) && !paths.GENERATED_PODS.includes(path);
}

/** It generates its manifests and its kubelet's flags at every start, so only its own settings are looked after. */
export const rke2: Distro = {
  name: "RKE2",
  installer: RKE2_INSTALLER,
  causes: [
    serverRemoved,
    certificatesNotRenewed,
    settingsNotInEffect,
    nodePasswordStale,
    registrationServerLeaves,
    snapshotScheduleDiffers,
  ],
  caveat: "This is RKE2. kubemend's repairs of it were tested against a stand-in, not against RKE2 itself.",
  detect: ({ files, units }) =>
    KUBELET_KUBECONFIG in files || TOKEN in files || UNITS.some((unit) => units[unit]?.enabled || units[unit]?.active),
  balancedPorts: [paths.SUPERVISOR_PORT],
  keys: ["token"],
  markOfToken: (token) => `/bootstrap/${hashOf(toUtf8(passwordOf(token))).slice(0, 12)}`,
  snapshots: [`${paths.DB}/snapshots/*`],
  schedulesSnapshots: true,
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
  adminKubeconfigs: [paths.ADMIN_KUBECONFIG],
  installerFiles: paths.SETTINGS,
  ownersFiles: (host) => [
    ...UNITS.flatMap((unit) => unitFiles(host, unit)),
    ...Object.keys(host.files).filter(isOwnersManifest),
  ],
  storedConfiguration: [],
  // A server labels its own Node, and runs workloads unless its owner taints it.
  marks: () => ({ masterLabels: [], masterTaints: [] }),
};
