import { sh } from "../../formats/shell.ts";
import { CHANGE_LOCK } from "../../scripts/change-lock.ts";
import { FIND_PROCESSES, kubeletUnitOf, stopService } from "../../scripts/services.ts";
import { awaitHolder, hold, UNPIN } from "../network/vips.ts";
import { always, none, onNode, type Operation } from "../operation.ts";
import { toChange } from "../permission.ts";
import { nodesWith } from "../support/cluster.ts";

export interface DrainApiServer {
  readonly node: string;
  /** A virtual address through which clients dial this API server itself. */
  readonly vip?: string;
}

/** Watches would keep an API server for a minute, so other requests get this long once its port has closed. */
const GRACE_SECONDS = 2;

/** Leaves the API server stopped, and the kubelet that would start it. The update that follows starts both. */
export const drainApiServer: Operation<DrainApiServer> = {
  name: "drain-api-server",
  describe: ({ node, vip }, cluster) =>
    onNode(
      cluster,
      node,
      "control-plane",
      `${vip ? `pass ${vip} on, then ` : ""}let its API server finish its requests and stop`,
    ),
  permissions: ({ node }) => [toChange(`take the API server of ${node} out of service`, { stopApiServer: node })],
  needsBackup: always,
  downtime: ({ node }) => [{ node, restarts: ["kube-apiserver"] }],
  files: none,
  async run(run, { node, vip }) {
    const host = run.pool.host(node);
    const connection = run.pool.connection(node);
    const server = host.components["kube-apiserver"];
    if (!server) return;
    if (vip) {
      await connection.run(hold([vip], true));
      await awaitHolder(
        run,
        nodesWith(run, "control-plane").filter((name) => name !== node),
        vip,
      );
    }
    const processes = sh`$(pids ${server.name})`;
    const terminate = server.unit
      ? sh`systemctl stop --no-block ${server.unit}`
      : sh`systemctl stop ${kubeletUnitOf(server)}; kill ${processes} 2>/dev/null || true`;
    await connection.run(sh`
    ${CHANGE_LOCK}
    ${FIND_PROCESSES}
    ${terminate}
    tries=0
    while [ $tries -lt 600 ] && ss -tlnp | grep -qF '"kube-apiserver"'; do tries=$((tries + 1)); sleep 0.1; done
    sleep ${GRACE_SECONDS}
    ${stopService(server)}
    ${vip ? UNPIN : sh``}`);
  },
};
