import { oneLine } from "../../formats/text.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import type { Chain } from "../../model/chain.ts";
import { reachable } from "../../model/cluster-state.ts";
import { componentsOf } from "../../model/host.ts";
import { leftToOperator, partsOn } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** etcd's next log file takes this much. */
const LEAST_BYTES = 64 * MEBIBYTE;
const LEAST_INODES = 100;

export const diskFull: Cause = {
  reason: "DiskFull",
  manual: {
    sees: "less than 64 MiB, or no inode, is free for etcd, the kubelet or the logs",
    does: "[names the disk, and commands that free it](left-to-you.md)",
  },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }) => {
      if (componentsOf(host).length === 0) return [];
      const seen = cluster.observed.chains?.[node]?.disks ?? [];
      const disks = seen.length > 0 ? seen : [{ mount: "/var/lib", freeBytes: host.freeBytes }];
      return disks.flatMap(({ mount, freeBytes, freeInodes = Infinity }: Chain["disks"][number]): Detection[] => {
        if (freeBytes >= LEAST_BYTES && freeInodes >= LEAST_INODES) return [];
        const saw = freeBytes < LEAST_BYTES ? `${mebibytes(freeBytes)} are free` : `${freeInodes} inodes are free`;
        const remedy = `\`du -xh --max-depth=3 ${oneLine(mount)} | sort -h | tail\` shows what fills it. \`journalctl --vacuum-size=100M\` frees some safely.`;
        const left = leftToOperator(node, `the disk of ${oneLine(mount)} is full: ${saw}.`, remedy);
        return [{ ...left, evidence: [{ node, source: "df", saw }], breaks: partsOn(node, ["host"]) }];
      });
    }),
};
