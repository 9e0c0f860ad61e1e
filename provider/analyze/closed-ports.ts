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

const callersOf = (dials: readonly Dial[]): string[] => unique(dials.map(({ from }) => from));

const endsOf = (dials: readonly Dial[]): string[] =>
  unique(present(dials.flatMap(({ from, to }) => [from, to]))).sort();

/** A firewall at either end looks the same, so it takes a third host to tell them apart. */
function endAtFault({ from, to, port }: Dial, tried: readonly Dial[]): "caller" | "listener" | "either" {
  const same = tried.filter((one) => one.port === port);
  const open = same.filter(({ outcome }) => outcome === "open");
  const closed = same.filter(isClosed);
  const cutOff = (name?: string): number => endsOf(closed.filter((one) => one.from === name || one.to === name)).length;
  if (open.some((one) => one.to === to) || cutOff(from) > cutOff(to)) return "caller";
  const turnsAwaySeveral = callersOf(closed.filter((one) => one.to === to && one.needs)).length > 1;
  return turnsAwaySeveral || open.some((one) => one.from === from) || cutOff(to) > cutOff(from) ? "listener" : "either";
}

const commandsFor = (port?: number): string =>
  `\`firewall-cmd --permanent --add-port=${port}/tcp && firewall-cmd --reload\`, or \`ufw allow ${port}/tcp\``;

function atListener(dials: readonly Dial[]): ClosedPort {
  const { to: node = "", address, port } = dials[0] ?? {};
  const found = `it listens at ${address}, port ${port}, but ${listOf(callersOf(dials))} cannot connect to that.`;
  return { node, found, remedy: `Open the port there, and on the way: ${commandsFor(port)}.`, dials };
}

function atCaller(dials: readonly Dial[]): ClosedPort {
  const { from: node = "", port } = dials[0] ?? {};
  const listeners = listOf(unique(present(dials.map(({ to }) => to))));
  const found = `it cannot connect to port ${port} of ${listeners}, though something listens there.`;
  const remedy = `Let that out of its own firewall, and see that the port is open to it on ${listeners}: ${commandsFor(port)}.`;
  return { node, found, remedy, dials };
}

function atEither(dials: readonly Dial[]): ClosedPort {
  const { from, to, address, port } = dials[0] ?? {};
  const found =
    callersOf(dials).length > 1
      ? `${listOf(endsOf(dials))} both listen at port ${port}, but neither can connect to the other.`
      : `${to} listens at ${address}, port ${port}, but ${from} cannot connect to that.`;
  const remedy = `The firewall of either may stop it, or one on the way. Open port ${port} in both directions: ${commandsFor(port)}.`;
  return { found, remedy, dials };
}

/** The ports at which a listed host listens, and to which another cannot connect though it needs to. */
export function closedPorts(tried: readonly Dial[]): ClosedPort[] {
  const closed = tried.filter((dial) => isClosed(dial) && dial.needs);
  const { caller = [], listener = [], either = [] } = Object.groupBy(closed, (dial) => endAtFault(dial, tried));
  return [
    ...[...Map.groupBy(listener, ({ to, port }) => `${to} ${port}`).values()].map(atListener),
    ...[...Map.groupBy(caller, ({ from, port }) => `${from} ${port}`).values()].map(atCaller),
    ...[...Map.groupBy(either, (dial) => `${endsOf([dial]).join()} ${dial.port}`).values()].map(atEither),
  ];
}
