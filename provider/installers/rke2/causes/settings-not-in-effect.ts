// RKE2 reads its files only when it starts, and then makes everything else from them.
import { mapOf, movesAwaiting } from "../../../analyze/addresses/moves.ts";
import { hasStaleUrl } from "../../../analyze/etcd/peer-urls.ts";
import { EXPIRY_WARNING_DAYS } from "../../../analyze/files/authorities.ts";
import { unique } from "../../../collections.ts";
import type { Cause, Detection, Intent } from "../../../diagnose/finding.ts";
import { addressesIn, hostOf } from "../../../formats/address.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import { type ComponentName, COMPONENTS } from "../../../model/component.ts";
import type { FileEdit } from "../../../model/edits.ts";
import type { Host, NodeWithHost } from "../../../model/host.ts";
import { withRole } from "../../../spec/spec.ts";
import { configOf, startOf, unitOf } from "../config.ts";
import { rke2Nodes, startsComponents } from "../joins.ts";
import { PEER_CERTIFICATE, REGISTRIES } from "../paths.ts";
import { isMisplaced, pinnedAddress, settingEdits } from "../setup.ts";
import { certificatesEnding } from "./certificates-not-renewed.ts";

/** A server that has its data does not use `server:`. An agent remembers where all the servers were. */
function usesMovedAddress(cluster: ClusterState, { node, host }: NodeWithHost): boolean {
  const moved = Object.entries(mapOf(movesAwaiting(cluster.ledger, node.name))).flat();
  const { server } = configOf(host);
  const others = [...Object.entries(configOf(host)), ...Object.entries(startOf(host).environment)].filter(
    ([name]) => !["server", "RKE2_URL", "node-name", "RKE2_NODE_NAME"].includes(name),
  );
  const servers = [server, ...withRole(cluster.spec, "control-plane").map(({ address }) => address)];
  const used = [others, host.files[REGISTRIES]?.content, host.components["kube-apiserver"] ? [] : servers];
  return addressesIn(JSON.stringify(used)).some((address) => moved.includes(address));
}

function hasDueCertificates(cluster: ClusterState, host: Host): boolean {
  return cluster.spec.renewCertificates && certificatesEnding(cluster, host, EXPIRY_WARNING_DAYS).length > 0;
}

/**
 * Without a quorum, the others dial a member's old address and expect to find it in its certificate. The pod mounts
 * that file by itself and would not see it replaced, so this comes before the start. RKE2 keeps one that lacks no name.
 */
function certificateForOldUrl(cluster: ClusterState, { node, host }: NodeWithHost): FileEdit[] {
  const { membershipPlan, ledger } = cluster;
  const member = membershipPlan.kept.find((one) => one.node === node);
  const peer = host.certificates.find(({ path }) => path === PEER_CERTIFICATE);
  if (!member || !peer || membershipPlan.quorum || membershipPlan.kept.length < 2 || !hasStaleUrl(cluster, member))
    return [];
  const map = mapOf(movesAwaiting(ledger, node.name));
  const moved = peer.names.map((name) => map[name] ?? name);
  const names = unique([...peer.names, ...moved, node.address, ...member.entry.peerUrls.map(hostOf)]);
  return [{ path: peer.path, changes: [{ kind: "sign", authority: peer.authority ?? "", names }] }];
}

function restartsFor(cluster: ClusterState, target: NodeWithHost): ComponentName[] {
  if (hasDueCertificates(cluster, target.host)) return [...COMPONENTS];
  const reader = target.host.components["kube-apiserver"] ? "kube-apiserver" : "kubelet";
  if (isMisplaced(cluster, target)) return ["etcd", reader];
  return usesMovedAddress(cluster, target) ? [reader] : [];
}

export const settingsNotInEffect: Cause = {
  reason: "SettingsNotInEffect",
  manual: {
    change: true,
    sees: "RKE2: it last started with an old address, or a certificate is due",
    does: "restarts it",
  },
  detect: (cluster) =>
    rke2Nodes(cluster).flatMap((target): Detection[] => {
      const {
        node: { name: node },
        host,
      } = target;
      if (startsComponents(cluster, target.node)) return [];
      const part = host.components.etcd ? "etcd" : "kubelet";
      const restarts = host.components.kubelet ? restartsFor(cluster, target) : [];
      const pinned = restarts.includes("etcd") && isMisplaced(cluster, target) ? pinnedAddress(cluster, target) : {};
      const edits = [...settingEdits(host, pinned), ...certificateForOldUrl(cluster, target)];
      if (restarts.length + edits.length === 0) return [];
      const saw = hasDueCertificates(cluster, host)
        ? "a certificate is due for renewal"
        : "it last started with an old address";
      return [
        {
          node,
          kind: "change",
          message: `RKE2 on ${node} has to start again.`,
          evidence: [{ node, source: unitOf(host), saw }],
          wants: [
            ...edits.map((edit): Intent => ({ want: "edit", node, part, edit })),
            ...restarts.map((service): Intent => ({ want: "restart", node, service })),
          ],
        },
      ];
    }),
};
