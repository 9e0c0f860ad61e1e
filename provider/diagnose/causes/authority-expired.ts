import { clusterTime } from "../../analyze/clocks.ts";
import { authoritiesIn, dueAuthorities, type DueAuthority, isDue } from "../../analyze/files/authorities.ts";
import { siblingsIn } from "../../analyze/source-node.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { publishAuthority } from "../../operations/api/publish-authority.ts";
import { step } from "../../operations/operation.ts";
import { dayOf } from "../../problem.ts";
import { partsOn, readersOn } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

function toPublish(
  cluster: ClusterState,
  { id, path, notAfter = 0 }: Pick<DueAuthority, "id" | "path" | "notAfter">,
): Intent {
  return {
    want: "steps",
    phase: "configureNodes",
    stages: [[step(cluster, publishAuthority, { authority: id, path, notAfter })]],
  };
}

function onHosts(cluster: ClusterState, authority: DueAuthority): Detection[] {
  const { id, path, endsAt, notAfter, copies } = authority;
  const hasExpired = endsAt < clusterTime(cluster.observed);
  const message = `The CA ${path} ${hasExpired ? "expired" : "expires"} on ${dayOf(endsAt)}.`;
  const evidence = copies.map(({ node, path }) => ({ node, source: path, saw: "it holds that CA" }));
  const breaks = reachable(cluster).flatMap(({ node, host }) =>
    partsOn(
      node.name,
      readersOn(
        host,
        copies.flatMap((copy) => (copy.node === node.name ? copy.path : [])),
      ),
    ),
  );
  if (!notAfter) {
    const remedy =
      "kubemend extends only a root CA whose key it has. Give that key as the secret kubemend:caKeys, or have its issuer sign it again.";
    return hasExpired
      ? [{ message, evidence, breaks, wants: [{ want: "operator", problem: { found: message, remedy } }] }]
      : [];
  }
  const wants: Intent[] = [
    { want: "rewriteFiles" },
    ...breaks.map(({ node, link }): Intent => ({ want: "restart", node, service: link })),
    ...(id === cluster.ledger.cluster ? [toPublish(cluster, authority)] : []),
  ];
  return [{ message, evidence, wants, ...(hasExpired ? { breaks } : { kind: "change" }) }];
}

/** Left by a run that was interrupted, or by an extension by hand. */
function inObjects(cluster: ClusterState): Detection[] {
  const { observed, ledger } = cluster;
  const holders = (observed.api?.configMaps ?? []).filter(({ data = {} }) =>
    Object.values(data)
      .flatMap(authoritiesIn)
      .some((copy) => copy.id === ledger.cluster && isDue(cluster, copy)),
  );
  const [own] = siblingsIn(cluster).flatMap(({ authorities }) => authorities.filter(({ id }) => id === ledger.cluster));
  if (holders.length === 0 || !own || isDue(cluster, own) || cluster.distro.setsUpHosts) return [];
  const evidence = holders.map(({ metadata }) => ({ source: metadata.name, saw: "it holds the CA as it was" }));
  return [
    {
      kind: "change",
      message: `The API's objects lack the extended CA ${own.path}.`,
      evidence,
      wants: [toPublish(cluster, own)],
    },
  ];
}

export const authorityExpired: Cause = {
  reason: "AuthorityExpired",
  manual: {
    sees: "a CA has expired, or soon will and `kubemend:renewCertificates` is set",
    does: "[extends it for the same key](certificates.md), wherever it is embedded",
  },
  detect(cluster) {
    const due = dueAuthorities(cluster);
    return [
      ...due.flatMap((one) => onHosts(cluster, one)),
      ...(due.some(({ id }) => id === cluster.ledger.cluster) ? [] : inObjects(cluster)),
    ];
  },
};
