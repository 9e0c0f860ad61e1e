import { isIPv6 } from "node:net";
import { type Script, sh } from "../../formats/shell.ts";
import { listOf } from "../../problem.ts";
import { inContainer } from "../../scripts/services.ts";
import { none, onNode, type Operation, unlessWorker } from "../operation.ts";
import { toRemove } from "../permission.ts";

export interface ReleaseKubeVip {
  readonly node: string;
  readonly addresses: readonly string[];
}

/** A floating address stands alone, with no network around it. That tells it from one of the host's own. */
export function releaseScript(address: string): Script {
  const alone = `${address}/${isIPv6(address) ? 128 : 32}`;
  // A kubelet that was restarted leaves the pod of an earlier manifest running until it has heard from the API.
  return sh`
    for id in $(${inContainer("kube-vip")}); do
      ! grep -qszxF -e ${`address=${address}`} -e ${`vip_address=${address}`} "/proc/$id/environ" || kill -KILL "$id" || true
    done
    ip -o address show | while read -r _ device _ held _; do
      [ "$held" != ${alone} ] || ip address delete "$held" dev "$device"
    done`;
}

export const releaseKubeVip: Operation<ReleaseKubeVip> = {
  name: "release-kube-vip",
  describe: ({ node, addresses }, cluster) =>
    onNode(cluster, node, "host", `give up ${listOf(addresses)}, if kube-vip has left it behind`),
  permissions: ({ node, addresses }) =>
    addresses.map((address) => toRemove(`give up ${address} on ${node}`, { node, giveUp: address })),
  needsBackup: unlessWorker,
  downtime: none,
  files: none,
  async run(run, { node, addresses }) {
    const own = run.spec.nodes.find(({ name }) => name === node)?.address;
    await run.pool.connection(node).run(sh`${addresses.filter((address) => address !== own).map(releaseScript)}`);
  },
};
