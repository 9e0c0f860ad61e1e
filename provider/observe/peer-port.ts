// Whether a host that is to join etcd and the members can reach each other's peer port.
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { listenerAt } from "../analyze/listeners.ts";
import { lastLines } from "../clients/process.ts";
import type { Connection } from "../clients/ssh.ts";
import { joinHostPort, splitHostPort } from "../formats/address.ts";
import { sh } from "../formats/shell.ts";
import type { NodeWithHost } from "../model/host.ts";
import type { FailedDial } from "../model/software.ts";
import { messageOf, RepairError } from "../problem.ts";
import type { HostPool } from "./host-pool.ts";

const LISTEN_SECONDS = 120;

/** A firewall may refuse just as a closed port does, so something has to listen. It ends with our input, and so with us. */
async function whileListening<T>(
  connection: Connection,
  address: string,
  port: number,
  use: () => Promise<T>,
): Promise<T> {
  const entry = `:${port.toString(16).toUpperCase().padStart(4, "0")} [0:]* 0A `;
  await connection.keepOpen();
  const child = connection.start(
    sh`
      listens() { grep -qs ${entry} /proc/net/tcp /proc/net/tcp6; }
      if ! listens; then
        timeout ${LISTEN_SECONDS} systemd-socket-activate --accept -l ${joinHostPort(address, port)} /bin/true >&2 & listener=$!
        trap 'kill $listener 2>/dev/null' EXIT
        until listens; do kill -0 $listener 2>/dev/null; sleep 0.1; done
      fi
      echo listening; cat >/dev/null`,
    LISTEN_SECONDS,
  );
  const complaint = text(child.stderr).catch(messageOf);
  try {
    for await (const line of createInterface({ input: child.stdout })) if (line === "listening") return await use();
    throw new RepairError(`nothing could be made to listen there: ${lastLines(await complaint, 1)}`);
  } finally {
    child.stdin.end();
    child.stdout.resume();
    await complaint;
  }
}

/** Silence is a firewall's doing only if it comes twice, from a host that does get an answer from itself. */
async function dial(pool: HostPool, from: NodeWithHost, to: NodeWithHost, port: number): Promise<FailedDial[]> {
  const connection = pool.connection(from.node.name);
  const failed = (blocked: boolean, cause: string): FailedDial[] => [
    { from: from.node.name, to: to.node.name, port, blocked, cause: cause.replace(`${from.node.name}: `, "") },
  ];
  const attempt = (): Promise<boolean> => connection.canReach(to.node.address, port);
  try {
    return (await attempt().catch(attempt)) ? [] : failed(true, "it is turned away.");
  } catch (error) {
    const works = await connection.canReach("localhost", 1).then(
      () => true,
      () => false,
    );
    return failed(works, messageOf(error));
  }
}

function isInPlace({ node, host }: NodeWithHost): boolean {
  return node.roles.includes("etcd") && host.interfaces.some(({ address }) => address === node.address);
}

/** Hosts that have yet to get their declared address are passed over, and so is the port of a member that is down. */
export async function observePeerPort(
  pool: HostPool,
  newcomer: NodeWithHost,
  siblings: readonly NodeWithHost[],
): Promise<FailedDial[]> {
  if (!isInPlace(newcomer) || newcomer.host.components.etcd) return [];
  const members = siblings.filter(isInPlace).flatMap((member) => {
    const peer = splitHostPort(member.host.components.etcd?.flags["initial-advertise-peer-urls"]?.split(",")[0] ?? "");
    return peer ? [{ member, ...peer }] : [];
  });
  const [first] = members;
  if (!first) return [];
  const { name, address } = newcomer.node;
  const inward = whileListening(pool.connection(name), address, first.port, async () =>
    (await Promise.all(members.map(({ member }) => dial(pool, member, newcomer, first.port)))).flat(),
  ).catch((error: unknown) => [
    { from: first.member.node.name, to: name, port: first.port, blocked: false, cause: messageOf(error) },
  ]);
  const outward = members
    .filter(
      ({ member, host, port }) =>
        host === member.node.address && listenerAt(member.host, member.host.listeners ?? [], { host, port }),
    )
    .map(({ member, port }) => dial(pool, newcomer, member, port));
  return (await Promise.all([inward, ...outward])).flat();
}
