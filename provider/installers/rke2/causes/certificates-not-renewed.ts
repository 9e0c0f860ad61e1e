import { clusterTime } from "../../../analyze/clocks.ts";
import { daysLeft } from "../../../analyze/files/authorities.ts";
import { partsOn, withCertificates } from "../../../diagnose/detecting.ts";
import type { Cause, Detection, Intent } from "../../../diagnose/finding.ts";
import { isInside } from "../../../formats/paths.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import { COMPONENTS } from "../../../model/component.ts";
import { componentsOf, type Host } from "../../../model/host.ts";
import type { Certificate } from "../../../model/probe.ts";
import { rke2Nodes, startsComponents } from "../joins.ts";
import { DATA } from "../paths.ts";

/** RKE2's own certificates on a host that have fewer than this many days left. */
export function certificatesEnding({ observed }: ClusterState, host: Host, days: number): Certificate[] {
  const now = clusterTime(observed);
  return host.certificates.filter((one) => isInside(one.path, DATA) && daysLeft(one, now) < days);
}

/** RKE2 renews its certificates only when it starts. */
export const certificatesNotRenewed: Cause = {
  reason: "CertificatesNotRenewed",
  manual: { sees: "RKE2: it has run for so long that its certificates have expired", does: "restarts it" },
  detect: (cluster) =>
    rke2Nodes(cluster).flatMap(({ node, host }): Detection[] => {
      const expired = host.components.kubelet ? certificatesEnding(cluster, host, 0) : [];
      const restarts = startsComponents(cluster, node) ? [] : COMPONENTS;
      return withCertificates(host, "expired certificates", expired).map((found) => ({
        ...found,
        breaks: partsOn(
          node.name,
          componentsOf(host).map(({ name }) => name),
        ),
        wants: restarts.map((service): Intent => ({ want: "restart", node: node.name, service })),
      }));
    }),
};
