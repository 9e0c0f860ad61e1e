import { present, unique } from "../../collections.ts";
import { listOf } from "../../problem.ts";
import { leftToOperator } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

export const portClosed: Cause = {
  reason: "PortClosed",
  manual: {
    sees: "a component cannot connect to a listed host that listens",
    does: "[names the port, and the commands that open it](left-to-you.md)",
  },
  detect({ observed }) {
    const closed = Object.values(observed.chains ?? {})
      .flatMap(({ dials }) => dials)
      .filter(({ to, outcome }) => to && (outcome === "refused" || outcome === "silent"));
    return [...Map.groupBy(closed, ({ to, port }) => `${to} ${port}`).values()].flatMap((same): Detection[] => {
      const { to = "", address, port } = same[0] ?? {};
      const found = `it listens at ${address}, port ${port}, but ${listOf(unique(same.map(({ from }) => from)))} cannot connect to that.`;
      const remedy = `Open the port there, and on the way: \`firewall-cmd --permanent --add-port=${port}/tcp && firewall-cmd --reload\`, or \`ufw allow ${port}/tcp\`.`;
      const evidence = same.map(({ from, outcome }) => ({
        node: from,
        source: `port ${port} of ${to}`,
        saw: outcome === "silent" ? "no answer, twice" : "refused, twice",
      }));
      return [{ ...leftToOperator(to, found, remedy), evidence, breaks: present(same.map(({ needs }) => needs)) }];
    });
  },
};
