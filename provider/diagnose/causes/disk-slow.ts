import { works } from "../../analyze/chain.ts";
import { reachable } from "../../model/cluster-state.ts";
import { etcdFoldersOf } from "../../model/host.ts";
import { leftToOperator, partsOn } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** etcd logs each sync that takes over a second. One of those is bad luck. */
const TOO_MANY = 3;

export const diskSlow: Cause = {
  reason: "DiskSlow",
  manual: {
    sees: "a member does not serve, and its last complaints are of syncs that take seconds",
    does: "[names the times, and the command that measures the disk](left-to-you.md)",
  },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }): Detection[] => {
      const trace = cluster.observed.chains?.[node]?.traces.etcd;
      const seconds = (trace?.errors.slice(-10) ?? []).flatMap(
        (line) => /(?:slow fdatasync".*?"took":"|sync duration of )([\d.]+)s/.exec(line)?.slice(1).map(Number) ?? [],
      );
      if (seconds.length < TOO_MANY || trace?.age === undefined || works(cluster.observed, { node, link: "etcd" }))
        return [];
      const saw = `its last ${seconds.length} slow syncs took up to ${Math.max(...seconds).toFixed(1)} s, and it needs 0.01 s`;
      const remedy = `\`iostat -x 1\` shows what else uses the disk of ${etcdFoldersOf(host).dataDir}. Stop that, or give etcd a faster disk.`;
      const left = leftToOperator(node, `etcd's disk is too slow: ${saw}.`, remedy);
      return [{ ...left, evidence: [{ node, source: "etcd's log", saw }], breaks: partsOn(node, ["etcd"]) }];
    }),
};
