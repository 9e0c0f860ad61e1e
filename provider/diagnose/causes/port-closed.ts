import { closedPorts } from "../../analyze/closed-ports.ts";
import { present } from "../../collections.ts";
import type { Part } from "../../model/chain.ts";
import type { Observed } from "../../model/observed.ts";
import { leftToOperator, partsOn } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/**
 * A member that is cut off while it runs goes on taking calls, and answers none. An API server that spreads its calls over
 * all members then fails some of them, and may not get through a start.
 */
function withApiServers({ members, hosts }: Observed, broken: readonly Part[]): Part[] {
  const takesCalls = broken.some(({ node, link }) => link === "etcd" && members[node]?.status);
  const clients = Object.values(hosts).filter(({ components }) =>
    components["kube-apiserver"]?.flags["etcd-servers"]?.includes(","),
  );
  return [...broken, ...(takesCalls ? clients.flatMap(({ name }) => partsOn(name, ["kube-apiserver"])) : [])];
}

export const portClosed: Cause = {
  reason: "PortClosed",
  manual: {
    sees: "a component cannot connect to a listed host that listens",
    does: "[names the port, and the commands that open it](left-to-you.md)",
  },
  detect: ({ observed }) =>
    closedPorts(Object.values(observed.chains ?? {}).flatMap(({ dials }) => dials)).map(
      ({ node, found, remedy, dials }): Detection => {
        const evidence = dials.map(({ from, to, port, outcome }) => ({
          node: from,
          source: `port ${port} of ${to}`,
          saw: outcome === "silent" ? "no answer, twice" : "refused, twice",
        }));
        const needs = present(dials.map((dial) => dial.needs));
        // Members need each other, so one that has yet to start is cut off as well.
        const own = needs.some(({ link }) => link === "etcd") ? partsOn(node, ["etcd"]) : [];
        const breaks = withApiServers(observed, [...needs, ...own]);
        return { ...leftToOperator(node, found, remedy), evidence, breaks };
      },
    ),
};
