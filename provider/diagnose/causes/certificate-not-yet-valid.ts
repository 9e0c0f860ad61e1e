import { certificatesInUse, startsLater } from "../../analyze/files/certificates.ts";
import { reachable } from "../../model/cluster-state.ts";
import { withCertificates } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const certificateNotYetValid: Cause = {
  reason: "CertificateNotYetValid",
  manual: { sees: "one starts in the host's future", does: "[signs it again](certificates.md)" },
  detect: (cluster) =>
    reachable(cluster).flatMap((target) =>
      withCertificates(
        target.host,
        "certificates that are not valid yet",
        certificatesInUse(cluster, target, (one) => startsLater(cluster, target, one)),
      ),
    ),
};
