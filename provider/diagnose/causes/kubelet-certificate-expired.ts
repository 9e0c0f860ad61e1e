import { clusterTime } from "../../analyze/clocks.ts";
import { daysLeft } from "../../analyze/files/authorities.ts";
import { reachable } from "../../model/cluster-state.ts";
import { settingAside } from "../../model/edits.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

/** The kubelet signs this one itself, and makes another when it is missing. */
export const kubeletCertificateExpired: Cause = {
  reason: "KubeletCertificateExpired",
  manual: {
    change: true,
    sees: "the certificate that a kubelet signed itself has expired",
    does: "sets it aside, so that the kubelet makes another",
  },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }): Detection[] => {
      const pair = (cluster.distro.kubeletServingPair ?? []).filter((path) => path in host.files);
      const expired = host.certificates.find(
        (one) => pair.includes(one.path) && daysLeft(one, clusterTime(cluster.observed)) < 0,
      );
      if (!expired) return [];
      const edits = pair.map((path): Intent => ({ want: "edit", node, part: "kubelet", edit: settingAside(path) }));
      return [
        {
          node,
          kind: "change",
          message: `${node}: the kubelet's own serving certificate has expired.`,
          evidence: [{ node, source: expired.path, saw: `valid until ${new Date(expired.notAfter).toISOString()}` }],
          wants: [...edits, { want: "restart", node, service: "kubelet" }],
        },
      ];
    }),
};
