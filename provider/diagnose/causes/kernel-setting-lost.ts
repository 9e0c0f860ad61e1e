import { isIPv6 } from "node:net";
import { siblingsIn } from "../../analyze/source-node.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { type RestoreHost, restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import { restorableKubelets, toRestoreHost } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** Its name sorts last, so that it wins. */
function lasting(setting: string): Pick<RestoreHost, "files" | "commands"> {
  return {
    files: { [`/etc/sysctl.d/99-zz-kubemend-${setting.split(".")[1]}.conf`]: `${setting} = 1\n` },
    commands: [["sysctl", "-qw", `${setting}=1`]],
  };
}

function finding(cluster: ClusterState, restoring: RestoreHost, source: string, saw: string): Detection {
  const { node } = restoring;
  return {
    node,
    message: `${node}: ${saw}.`,
    evidence: [{ node, source, saw }],
    wants: [toRestoreHost(step(cluster, restoreHost, restoring))],
  };
}

function forwarding(cluster: ClusterState, { node, host }: NodeWithHost): Detection[] {
  if (host.forwarding || isIPv6(node.address)) return [];
  const setting = "net.ipv4.ip_forward";
  const restoring = { node: node.name, purpose: "turn IP forwarding on for good", ...lasting(setting) };
  return [finding(cluster, restoring, setting, "IP forwarding is off, so its pods reach nothing beyond it")];
}

/** Not every pod network needs it. This one does if the host had it, or, without notes, if all masters have. */
function bridgeFiltering(cluster: ClusterState, { node, host }: NodeWithHost): Detection[] {
  if (!host.bridgeFiltering || host.bridgeFiltering === "on") return [];
  const siblings = siblingsIn(cluster).filter((one) => one !== host && one.components.kubelet);
  const isNeeded =
    host.lastWorking?.bridgeFiltering ?? (siblings.length > 0 && siblings.every((one) => one.bridgeFiltering === "on"));
  if (!isNeeded) return [];
  const setting = "net.bridge.bridge-nf-call-iptables";
  const { files, commands = [] } = lasting(setting);
  const isUnloaded = host.bridgeFiltering === "unloaded";
  const restoring = {
    node: node.name,
    purpose: isUnloaded ? "load br_netfilter, also at every boot" : "let iptables see bridged traffic, for good",
    files: { ...files, ...(isUnloaded && { "/etc/modules-load.d/kubemend.conf": "br_netfilter\n" }) },
    commands: [...(isUnloaded ? [["modprobe", "br_netfilter"]] : []), ...commands],
  };
  const what = isUnloaded ? "the module br_netfilter is not loaded" : `${setting} is off`;
  return [finding(cluster, restoring, setting, `${what}, so Services fail between its pods`)];
}

export const kernelSettingLost: Cause = {
  reason: "KernelSettingLost",
  manual: {
    sees: "`ip_forward` is off, or `br_netfilter` is not loaded or is off",
    does: "[puts it back for good](after-a-reboot.md)",
  },
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap((target) => [
      ...forwarding(cluster, target),
      ...bridgeFiltering(cluster, target),
    ]),
};
