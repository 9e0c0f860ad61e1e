import { withApiServers } from "../../analyze/chain.ts";
import { closedPorts } from "../../analyze/closed-ports.ts";
import { present } from "../../collections.ts";
import { leftToOperator, partsOn } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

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
        const suspects = node ? [node] : present(dials.map(({ to }) => to));
        const own = needs.some(({ link }) => link === "etcd") ? suspects.flatMap((one) => partsOn(one, ["etcd"])) : [];
        const breaks = withApiServers(observed, [...needs, ...own]);
        return { ...leftToOperator(node, found, remedy), evidence, breaks };
      },
    ),
};
