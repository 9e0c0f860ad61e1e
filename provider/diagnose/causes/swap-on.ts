import { isLost } from "../../analyze/host/needed-files.ts";
import { toleratesSwap } from "../../analyze/runtime.ts";
import { countSwaps, FSTAB } from "../../formats/fstab.ts";
import type { FileEdit } from "../../model/edits.ts";
import { runsSteadily } from "../../model/host.ts";
import { restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import { partsOn, restorableKubelets, toRestartIfDown, toRestoreHost } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

export const swapOn: Cause = {
  reason: "SwapOn",
  manual: {
    sees: "swap is on, and the kubelet does not start with that",
    does: "[turns it off for good](after-a-reboot.md)",
  },
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap(({ node: { name: node }, host }): Detection[] => {
      const { unit = "kubelet", flags = {} } = host.components.kubelet ?? {};
      if (!host.swap || toleratesSwap(host) || isLost(host, flags.config ?? "")) return [];
      const areas = host.swapAreas ?? [];
      const listed = countSwaps(host.files[FSTAB]?.content ?? "");
      const edits: FileEdit[] = listed > 0 ? [{ path: FSTAB, changes: [{ kind: "no-swap" }] }] : [];
      // Whatever else turns it on, such as zram or a partition's type, has done so by the time that the kubelet starts.
      const dropIn = {
        [`/etc/systemd/system/${unit}.service.d/kubemend-swap.conf`]:
          "[Service]\nExecStartPre=-/bin/sh -c 'swapoff -a'\n",
      };
      const files = listed < Math.max(1, areas.length) ? dropIn : {};
      const turningOff = step(cluster, restoreHost, {
        node,
        purpose: "turn swap off for good",
        edits,
        files,
        commands: [["swapoff", "-a"]],
      });
      return [
        {
          node,
          message: `${node}: swap is on${areas.length > 0 ? ` (${areas.join(", ")})` : ""}, and the kubelet does not start with that.`,
          evidence: [{ node, source: "/proc/swaps", saw: areas.join(", ") }],
          breaks: partsOn(node, ["kubelet"]),
          wants: [
            toRestoreHost(turningOff),
            ...(runsSteadily(host, "kubelet") ? [] : [toRestartIfDown(node, "kubelet")]),
          ],
        },
      ];
    }),
};
