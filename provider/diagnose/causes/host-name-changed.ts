import { dependents } from "../../analyze/chain.ts";
import { HOSTNAME_FILE } from "../../formats/hosts-file.ts";
import { oneLine } from "../../formats/text.ts";
import { restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import {
  type Cause,
  type Detection,
  type Intent,
  keptComponents,
  partsOn,
  restorableKubelets,
  toRestoreHost,
} from "../finding.ts";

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
      // A static pod's identity has the Node's name in it, so the kubelet makes each anew.
      const affected = dependents(host, "kubelet").filter((name) => keptComponents(cluster, target).includes(name));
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
