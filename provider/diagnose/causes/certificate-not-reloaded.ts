import { reloadsCertificates } from "../../analyze/files/certificates.ts";
import { ADMIN, neededFiles } from "../../analyze/host/needed-files.ts";
import { unique } from "../../collections.ts";
import type { ComponentName } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import { listOf } from "../../problem.ts";
import { keptComponents, restorable } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** A start is known only to within the time that reading the host takes. */
const MARGIN = 5000;

/** The files with a certificate that were written after their reader started. The kubelet rotates its own. */
function newerThanReader(host: Host, name: ComponentName): string[] {
  const [started, { readAt = 0 }] = [host.startedAt[name], host];
  if (started === undefined || reloadsCertificates(host, name)) return [];
  const paths = neededFiles(host)
    .filter(
      ({ component, kind, setting }) =>
        component === name && (kind === "certificate" || kind === "kubeconfig") && setting !== ADMIN,
    )
    .map(({ path }) => path)
    .filter((path) => !path.endsWith("-current.pem") && host.certificates.some((one) => one.path === path));
  return unique(paths).filter((path) => {
    const { modifiedAt = 0 } = host.files[path] ?? {};
    return modifiedAt > started + MARGIN && modifiedAt <= readAt + MARGIN;
  });
}

export const certificateNotReloaded: Cause = {
  reason: "CertificateNotReloaded",
  manual: {
    sees: "a process is older than a certificate that it reads only at its start",
    does: "[restarts it, in turn](certificates.md)",
  },
  detect: (cluster) =>
    restorable(cluster).flatMap((target) =>
      keptComponents(cluster, target).flatMap((service): Detection[] => {
        const node = target.node.name;
        const paths = newerThanReader(target.host, service);
        if (paths.length === 0) return [];
        return [
          {
            node,
            message: `${node}: ${service} still holds the certificate from before ${listOf(paths)} changed.`,
            evidence: paths.map((source) => ({ node, source, saw: `it was written after ${service} started` })),
            wants: [{ want: "restart", node, service }],
          },
        ];
      }),
    ),
};
