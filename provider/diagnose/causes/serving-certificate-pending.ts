import { blockingRequests } from "../../analyze/health.ts";
import type { Cause } from "../finding.ts";

/** Approval is the operator's decision, so nothing is wanted. A warning gives the command. */
export const servingCertificatePending: Cause = {
  reason: "ServingCertificatePending",
  manual: {
    sees: "a kubelet waits for its serving certificate",
    does: "nothing: a warning gives the command that approves it",
  },
  detect: (cluster) =>
    blockingRequests(cluster).map(({ node, name }) => ({
      node,
      message: `${node}: its kubelet has no valid serving certificate, since the request ${name} is pending.`,
      evidence: [{ node, source: "the API", saw: `the CertificateSigningRequest ${name} is not approved` }],
      wants: [],
    })),
};
