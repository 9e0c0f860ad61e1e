import { unique } from "../collections.ts";
import type { Dial } from "../model/chain.ts";
import { listOf } from "../problem.ts";

export interface ClosedPort {
  readonly node: string;
  readonly found: string;
  readonly remedy: string;
  readonly dials: readonly Dial[];
}

/** The ports at which a listed host listens, and to which another cannot connect. */
export function closedPorts(tried: readonly Dial[]): ClosedPort[] {
  const closed = tried.filter(({ to, outcome }) => to && (outcome === "refused" || outcome === "silent"));
  return [...Map.groupBy(closed, ({ to, port }) => `${to} ${port}`).values()].map((dials) => {
    const { to: node = "", address, port } = dials[0] ?? {};
    const found = `it listens at ${address}, port ${port}, but ${listOf(unique(dials.map(({ from }) => from)))} cannot connect to that.`;
    const remedy = `Open the port there, and on the way: \`firewall-cmd --permanent --add-port=${port}/tcp && firewall-cmd --reload\`, or \`ufw allow ${port}/tcp\`.`;
    return { node, found, remedy, dials };
  });
}
