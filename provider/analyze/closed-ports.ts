import { present, unique } from "../collections.ts";
import type { Dial } from "../model/chain.ts";
import { listOf } from "../problem.ts";

export interface ClosedPort {
  /** Missing if nothing tells which of two hosts is at fault. */
  readonly node?: string;
  readonly found: string;
  readonly remedy: string;
  readonly dials: readonly Dial[];
}

const isClosed = ({ to, outcome }: Dial): boolean => Boolean(to) && (outcome === "refused" || outcome === "silent");

/** Whether the fault is more likely with the caller: others do get through, or it is cut off from more hosts than the listener is. */
function pointsToCaller({ from, to, port }: Dial, tried: readonly Dial[]): boolean {
  const same = tried.filter((one) => one.port === port);
  const cutOff = (name?: string): number =>
    unique(same.filter(isClosed).flatMap((one) => (one.from === name ? one.to : one.to === name ? one.from : [])))
      .length;
  return same.some((one) => one.to === to && one.outcome === "open") || cutOff(from) > cutOff(to);
}

const commandsFor = (port?: number): string =>
  `\`firewall-cmd --permanent --add-port=${port}/tcp && firewall-cmd --reload\`, or \`ufw allow ${port}/tcp\``;

function atListener(dials: readonly Dial[]): ClosedPort {
  const { to: node = "", address, port } = dials[0] ?? {};
  const found = `it listens at ${address}, port ${port}, but ${listOf(unique(dials.map(({ from }) => from)))} cannot connect to that.`;
  return { node, found, remedy: `Open the port there, and on the way: ${commandsFor(port)}.`, dials };
}

function atCaller(dials: readonly Dial[]): ClosedPort {
  const { from: node = "", port } = dials[0] ?? {};
  const listeners = listOf(unique(present(dials.map(({ to }) => to))));
  const found = `it cannot connect to port ${port} of ${listeners}, though something listens there.`;
  const remedy = `Let that out of its own firewall, and see that the port is open to it on ${listeners}: ${commandsFor(port)}.`;
  return { node, found, remedy, dials };
}

function between(dials: readonly Dial[]): ClosedPort {
  const { port } = dials[0] ?? {};
  const found = `${listOf(endsOf(dials))} both listen at port ${port}, but neither can connect to the other.`;
  return {
    found,
    remedy: `Open port ${port} in both directions, on each and on the way: ${commandsFor(port)}.`,
    dials,
  };
}

const endsOf = (dials: readonly Dial[]): string[] =>
  unique(present(dials.flatMap(({ from, to }) => [from, to]))).sort();

/** A firewall on either of two hosts looks the same, unless a third host tells them apart. */
function isMutual({ from, to, port }: Dial, atListeners: readonly Dial[]): boolean {
  const near = atListeners.filter((one) => one.port === port && (one.to === from || one.to === to));
  return endsOf(near).length === 2 && near.some((one) => one.to === from);
}

/** The ports at which a listed host listens, and to which another cannot connect though it needs to. */
export function closedPorts(tried: readonly Dial[]): ClosedPort[] {
  const closed = tried.filter((dial) => isClosed(dial) && dial.needs);
  const atListeners = closed.filter((dial) => !pointsToCaller(dial, tried));
  const {
    caller = [],
    listener = [],
    mutual = [],
  } = Object.groupBy(closed, (dial) =>
    !atListeners.includes(dial) ? "caller" : isMutual(dial, atListeners) ? "mutual" : "listener",
  );
  return [
    ...[...Map.groupBy(listener, ({ to, port }) => `${to} ${port}`).values()].map(atListener),
    ...[...Map.groupBy(caller, ({ from, port }) => `${from} ${port}`).values()].map(atCaller),
    ...[...Map.groupBy(mutual, (dial) => `${endsOf([dial]).join()} ${dial.port}`).values()].map(between),
  ];
}
