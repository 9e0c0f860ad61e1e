import { EXPIRY_WARNING_DAYS, extendedUntil } from "../../analyze/files/authorities.ts";
import { isOursToSign } from "../../analyze/files/certificates.ts";
import { nearTheirEnd } from "../../analyze/files/expiry.ts";
import { reachable } from "../../model/cluster-state.ts";
import { listOf } from "../../problem.ts";
import { isControlPlaneOrEtcd } from "../../spec/spec.ts";
import type { RiskCheck } from "./risk.ts";

export const certificateExpiring: RiskCheck = {
  reason: "CertificateExpiring",
  sees: `a certificate or a CA expires within ${EXPIRY_WARNING_DAYS} days`,
  detect: (cluster) =>
    reachable(cluster).flatMap((target) => {
      const { node, host } = target;
      const { spec, distro } = cluster;
      const leaves = nearTheirEnd(cluster, host, host.certificates).filter(
        (one) => !spec.renewCertificates && one.days >= 0 && isOursToSign(cluster, target, one),
      );
      const authorities = nearTheirEnd(cluster, host, isControlPlaneOrEtcd(node) ? host.authorities : []).filter(
        (ca) => ca.days >= 0 && !extendedUntil(cluster, ca.id),
      );
      const found = `${listOf(leaves.map(({ path }) => path))} will expire in ${Math.min(...leaves.map(({ days }) => days))} days.`;
      return [
        ...(leaves.length > 0
          ? [{ node: node.name, found, remedy: "Set `kubemend:renewCertificates: true` to renew." }]
          : []),
        ...authorities.map((ca) => ({
          node: node.name,
          found: `the CA ${ca.path} will expire in ${ca.days} days.`,
          remedy:
            spec.renewCertificates || distro.setsUpHosts
              ? "kubemend cannot extend this one. Do so yourself, for the same key."
              : "Set `kubemend:renewCertificates: true` to extend it.",
        })),
      ];
    }),
};
