import { clusterTime } from "../../analyze/clocks.ts";
import { certificatesInUse } from "../../analyze/files/certificates.ts";
import { reachable } from "../../model/cluster-state.ts";
import { withCertificates } from "../detecting.ts";
import type { Cause } from "../finding.ts";

export const certificateExpired: Cause = {
  reason: "CertificateExpired",
  manual: { sees: "a certificate that the cluster uses has expired", does: "[signs it again](certificates.md)" },
  detect(cluster) {
    const now = clusterTime(cluster.observed);
    return reachable(cluster).flatMap((target) =>
      withCertificates(
        target.host,
        "expired certificates",
        certificatesInUse(cluster, target, ({ notAfter }) => notAfter < now),
      ),
    );
  },
};
