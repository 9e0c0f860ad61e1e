// What would show only once one master has to stand in for another.
import { isClustersOwn } from "../../analyze/files/credentials.ts";
import { toleratedFailures } from "../../analyze/quorum.ts";
import { notChecked } from "../../analyze/workloads/verdict.ts";
import { present, unique, uniqueBy } from "../../collections.ts";
import { mapAddresses } from "../../formats/address.ts";
import { oneLine } from "../../formats/text.ts";
import { reachable } from "../../model/cluster-state.ts";
import { CONTROL_PLANE } from "../../model/component.ts";
import type { Host } from "../../model/host.ts";
import { STACK } from "../../model/observed.ts";
import { listOf } from "../../problem.ts";
import { isControlPlaneOrEtcd, withRole } from "../../spec/spec.ts";
import type { RiskCheck } from "./risk.ts";

/** These name the host itself, or the masters that there were when it joined. */
const OWN_FLAGS = /^(advertise-address|bind-address|address|etcd-servers|apiserver-count|v|external-hostname)$/;

/** A value with what differs from host to host taken out. */
function comparable(host: Host, value: string | undefined): string | undefined {
  const addresses = Object.fromEntries(host.interfaces.map(({ address }) => [address, "0.0.0.0"]));
  const names = unique([host.name, host.hostname]).sort((left, right) => right.length - left.length);
  const parts = value && mapAddresses(value, addresses).split(",");
  return parts
    ? parts
        .map((part) => names.reduce((text, name) => text.replaceAll(name, "\0"), part))
        .sort()
        .join()
    : value;
}

/** Only the flags' names are given, since a value may be a secret. */
export const flagsDiffer: RiskCheck = {
  reason: "FlagsDiffer",
  sees: "the masters' API servers, controller managers or schedulers have different flags",
  detect: (cluster) =>
    CONTROL_PLANE.flatMap((component) => {
      const masters = reachable(cluster).flatMap(({ node, host }) =>
        present([node.roles.includes("control-plane") ? host.components[component] : undefined]).map(({ flags }) => ({
          host,
          flags,
        })),
      );
      const odd = unique(masters.flatMap(({ flags }) => Object.keys(flags)))
        .filter((flag) => !OWN_FLAGS.test(flag) && unique(masters.map(({ flags }) => flags[flag])).length > 1)
        .flatMap((flag) => {
          const groups = [...Map.groupBy(masters, ({ host, flags }) => comparable(host, flags[flag])).values()];
          const sides = groups.map((same) => same.map(({ host }) => host.name).join(", "));
          return groups.length > 1 ? `--${oneLine(flag)} (${sides.join(" | ")})` : [];
        });
      const found = `The masters' ${component}s differ in ${listOf(odd)}.`;
      return odd.length > 0
        ? { found, remedy: "Make them alike, or the cluster behaves as whichever master answers." }
        : [];
    }),
};

export const oneCopyOfKey: RiskCheck = {
  reason: "OneCopyOfCaKey",
  sees: "the key of a CA is on one host only",
  detect(cluster) {
    const { keyHolders, hosts, noAccess } = cluster.observed;
    const cores = cluster.spec.nodes.filter(isControlPlaneOrEtcd);
    const used = cores.flatMap(({ name }) => {
      const host = hosts[name];
      return (
        host?.authorities.filter(({ id }) =>
          host.certificates.some((one) => one.authority === id && isClustersOwn(host, one)),
        ) ?? []
      );
    });
    const alone = uniqueBy(used, ({ id }) => id).flatMap(({ id, path }) => {
      const [node = STACK, ...others] = keyHolders[id] ?? [];
      return node in hosts && others.length === 0 ? { node, path } : [];
    });
    if (alone.length > 0 && cores.some(({ name }) => name in noAccess))
      return [notChecked("each CA's key has a second copy", "a master or an etcd host was not reached")];
    return [...Map.groupBy(alone, ({ node }) => node)].map(([node, keys]) => ({
      node,
      found: `it has the only copy of the ${keys.length > 1 ? "keys" : "key"} of ${listOf(keys.map(({ path }) => path).sort())}.`,
      remedy: "Copy it to another master, or give it as the secret kubemend:caKeys.",
    }));
  },
};

export const evenMembers: RiskCheck = {
  reason: "EvenMembers",
  sees: "etcd has an even number of members",
  detect({ spec }) {
    const members = withRole(spec, "etcd").length;
    const found = `etcd has ${members} members, which survive no more failures (${toleratedFailures(members)}) than ${members - 1} would.`;
    return members > 0 && members % 2 === 0 ? [{ found, remedy: "An even number gains nothing: use an odd one." }] : [];
  },
};
