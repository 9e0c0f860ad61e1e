import type { Problem } from "../../problem.ts";
import { isCore } from "../../spec/spec.ts";
import { listOf } from "../files/describe.ts";
import { daysLeft, EXPIRY_WARNING_DAYS } from "../files/file-changes.ts";
import { placesOf } from "../files/places.ts";
import { reachable, type Situation } from "../situation/situation.ts";

export function expiryWarnings(situation: Situation): Problem[] {
  const { facts, spec, distro, ledger } = situation;
  return reachable(situation).flatMap(({ node, host }) => {
    const paths = placesOf(host, distro, ledger.cluster).map(({ path }) => path);
    const soon = (items: readonly { path: string; notAfter: number }[]): { path: string; days: number }[] =>
      items
        .map((item) => ({ path: item.path, days: daysLeft(item, facts.now) }))
        .filter(({ path, days }) => paths.includes(path) && days >= 0 && days < EXPIRY_WARNING_DAYS);
    const leaves = spec.renewCertificates ? [] : soon(host.certificates);
    const days = Math.min(...leaves.map((leaf) => leaf.days));
    return [
      ...(leaves.length > 0
        ? [
            {
              node: node.name,
              found: `${listOf(leaves.map(({ path }) => path))} will expire in ${days} days.`,
              remedy: "Set `kubemend:renewCertificates: true` to renew.",
            },
          ]
        : []),
      ...soon(isCore(node) ? host.authorities : []).map((ca) => ({
        node: node.name,
        found: `the CA ${ca.path} will expire in ${ca.days} days.`,
        remedy: "kubemend never changes a CA.",
      })),
    ];
  });
}
