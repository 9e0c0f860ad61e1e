import { clusterTime } from "../../analyze/clocks.ts";
import { certificatesInUse } from "../../analyze/files/certificates.ts";
import { reachable } from "../../model/cluster-state.ts";
import { type Cause, withCertificates } from "../finding.ts";

export const certificateExpired: Cause = {
  reason: "CertificateExpired",
  detect(cluster) {
    const now = clusterTime(cluster.facts);
    return reachable(cluster).flatMap((site) =>
      withCertificates(
        site.node.name,
        "expired certificates",
        certificatesInUse(cluster, site, ({ notAfter }) => notAfter < now),
      ),
    );
  },
};
