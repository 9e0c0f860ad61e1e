import { dependents } from "../../analyze/chain.ts";
import { asAtLastUp } from "../../analyze/host/former.ts";
import { HOSTNAME_FILE } from "../../formats/hosts-file.ts";
import { oneLine } from "../../formats/text.ts";
import { nodeObject } from "../../model/cluster-state.ts";
import { restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import { keptComponents, partsOn, restorableKubelets, toRestoreHost } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

/** The kubelet goes by its host's name, unless a flag or a cloud gives it another. */
export const hostNameChanged: Cause = {
  reason: "HostNameChanged",
  manual: {
    sees: "a host's name is no longer that of its Node",
    does: "[gives it that name again](after-a-reboot.md)",
  },
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap((target): Detection[] => {
      const {
        node: { name: node },
        host,
      } = target;
      const { "hostname-override": override, "cloud-provider": cloud = "external" } =
        host.components.kubelet?.flags ?? {};
      if (override || !["", "external"].includes(cloud) || host.nodeName !== node || host.hostname === node) return [];
      // It may be the flag that is lost, and not the name.
      const hadOverride = asAtLastUp(host)?.components.kubelet?.flags["hostname-override"];
      if (hadOverride ?? !((cluster.distro.kubeletFlagFile ?? "") in host.files)) return [];
      const files = {
        [HOSTNAME_FILE]: `${node}\n`,
        ...(host.programs.includes("cloud-init") && {
          "/etc/cloud/cloud.cfg.d/99-kubemend.cfg": "preserve_hostname: true\n",
        }),
      };
      const naming = step(cluster, restoreHost, {
        node,
        purpose: `name the host ${node} again`,
        files,
        commands: [["hostname", node]],
      });
      // A static pod's identity has the Node's name in it, so the kubelet makes each anew. One that is Ready still has the old name.
      const isReady =
        nodeObject(cluster, node)?.ready &&
        (host.startedAt.kubelet ?? Infinity) < (host.files[HOSTNAME_FILE]?.modifiedAt ?? 0);
      const affected = (isReady ? [] : dependents(host, "kubelet")).filter((name) =>
        keptComponents(cluster, target).includes(name),
      );
      return [
        {
          node,
          message: `${node}: its host name is now ${oneLine(host.hostname)}, so the kubelet asks for another Node.`,
          evidence: [{ node, source: "the kubelet's certificate", saw: `it is for the Node ${node}` }],
          breaks: partsOn(node, ["kubelet"]),
          wants: [toRestoreHost(naming), ...affected.map((service): Intent => ({ want: "restart", node, service }))],
        },
      ];
    }),
};
