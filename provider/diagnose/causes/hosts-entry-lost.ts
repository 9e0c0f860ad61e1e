import { works } from "../../analyze/chain.ts";
import { mapFor } from "../../analyze/files/context.ts";
import { namesDialledBy } from "../../analyze/host/components.ts";
import { formerHosts } from "../../analyze/host/former.ts";
import { siblingsIn } from "../../analyze/source-node.ts";
import { isHostAddress } from "../../formats/address.ts";
import { addressIn, HOSTS_FILE, type HostsEntry } from "../../formats/hosts-file.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import { keptComponents, leftToOperator, partsOn, restorable } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

/** The line as the host had it, or else as a sibling has it, once everything has moved. */
function formerEntry(cluster: ClusterState, host: Host, name: string): HostsEntry | undefined {
  const formers = formerHosts(cluster.observed, cluster.recorded, host).flatMap((one) =>
    one.isCurrent ? one.host : [],
  );
  const entries = [...formers, ...siblingsIn(cluster)].flatMap((source) => {
    const address = addressIn(source.files[HOSTS_FILE]?.content ?? "", name);
    // A master may have the name on loopback for itself alone.
    const fits =
      address && (source.name === host.name || isHostAddress(address) || cluster.distro.localBalancer?.(source));
    return fits
      ? { address: mapFor({ cluster, host: source, path: HOSTS_FILE })[address] ?? address, names: [name] }
      : [];
  });
  return entries[0];
}

export const hostsEntryLost: Cause = {
  reason: "HostsEntryLost",
  manual: {
    sees: "a name that the cluster dials does not resolve on a host",
    does: "[puts its line back](after-a-reboot.md) into `/etc/hosts`",
  },
  detect: (cluster) =>
    restorable(cluster).flatMap((target) => {
      const {
        node: { name: node },
        host,
      } = target;
      const components = keptComponents(cluster, target);
      const unresolved = Object.entries(components.length > 0 ? (host.lookups ?? {}) : {}).flatMap(
        ([name, resolves]) => (resolves ? [] : name),
      );
      return unresolved.flatMap((name): Detection[] => {
        const dialling = components.filter((one) =>
          namesDialledBy(host.components[one] ?? { flags: {} }, host).includes(name),
        );
        const seen = {
          evidence: [{ node, source: "getent", saw: `${name} is unknown` }],
          breaks: partsOn(node, dialling),
        };
        const entry = HOSTS_FILE in host.files ? formerEntry(cluster, host, name) : undefined;
        if (!entry) {
          // A proxy may resolve it.
          const fails = dialling.some((link) => !works(cluster.observed, { node, link }));
          return fails
            ? [
                {
                  ...leftToOperator(
                    node,
                    `${name} does not resolve.`,
                    `Mend its DNS, or give it a line in ${HOSTS_FILE}.`,
                  ),
                  ...seen,
                },
              ]
            : [];
        }
        // cloud-init says in the file that it writes which template it has that from.
        const templates = host.files[HOSTS_FILE]?.content
          .match(/\/etc\/cloud\/templates\/hosts\.\w+\.tmpl/)
          ?.filter((path) => path in host.files);
        const edits = [HOSTS_FILE, ...(templates ?? [])].map((path): Intent => ({
          want: "edit",
          node,
          part: "host",
          edit: { path, changes: [{ kind: "list-hosts", add: [entry], drop: [] }] },
        }));
        const message = `${node}: ${name} does not resolve, since its line in ${HOSTS_FILE} is gone.`;
        return [{ node, message, ...seen, wants: edits }];
      });
    }),
};
