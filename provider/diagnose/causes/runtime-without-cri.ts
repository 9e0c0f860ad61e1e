import { lastError, runtimeUnits, works } from "../../analyze/chain.ts";
import { linesOf } from "../../formats/text.ts";
import { runsSteadily } from "../../model/host.ts";
import { leftToOperator, partsOn, restorableKubelets } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

export const runtimeWithoutCri: Cause = {
  reason: "RuntimeWithoutCri",
  manual: {
    sees: "the container runtime does not serve the CRI that the kubelet needs",
    does: "[names the setting, and the command that mends it](left-to-you.md)",
  },
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap(({ node: { name: node }, host }): Detection[] => {
      const path = "/etc/containerd/config.toml";
      const [unit] = runtimeUnits(host);
      const lines = unit === "containerd" ? linesOf(host.files[path]?.content ?? "") : [];
      const line = lines.findIndex((text) => /^\s*disabled_plugins\s*=[^#]*["'.]cri["']/.test(text)) + 1;
      const error = lastError(cluster.observed.chains?.[node]?.traces.kubelet) ?? "";
      const isRefused = /unknown service runtime\./.test(error) && !works(cluster.observed, { node, link: "kubelet" });
      if (!unit || (line === 0 && !isRefused)) return [];
      const [found, remedy] =
        line > 0
          ? [
              `containerd does not serve the CRI: line ${line} of ${path} disables it.`,
              `Run \`sed -i '${line}s/^/#/' ${path} && systemctl restart containerd\` there.`,
            ]
          : [
              `${unit} does not serve the CRI that the kubelet needs: ${error}.`,
              `Run \`systemctl restart ${unit}\`. If that does not help, its log tells why; Kubernetes 1.26 and later need containerd 1.6.`,
            ];
      const evidence = [
        { node, source: line > 0 ? path : "the kubelet's log", saw: line > 0 ? "disabled_plugins has cri" : error },
      ];
      return [
        {
          ...leftToOperator(node, found, remedy),
          evidence,
          breaks: partsOn(node, isRefused || !runsSteadily(host, "kubelet") ? ["runtime"] : []),
        },
      ];
    }),
};
