import { DEFINE_DIAL } from "../clients/dial.ts";
import { sh } from "../clients/shell.ts";
import { isHostAddress, parseAddress } from "../formats/address.ts";
import { type Listener, readListeners, readSockets, type Socket } from "../formats/sockets.ts";
import type { Probe } from "./facts.ts";
import type { Fleet } from "./fleet.ts";

export interface Port {
  readonly host: string;
  readonly port: number;
}

/** Who would get a connection that the host made to itself. A socket may outlive its address. */
export function listenerAt(own: Probe, listeners: readonly Listener[], { host, port }: Port): Listener | undefined {
  if (isHostAddress(host) && !own.interfaces.some(({ address }) => address === host)) return undefined;
  return listeners.find((one) => one.port === port && (["*", host].includes(one.address) || !parseAddress(host)));
}

/**
 * A host's sockets, as its kernel has them: neither the link nor a busy server can bend that.
 * The host first dials `knocks` in turn, and gives its servers a second to accept.
 */
export async function socketsOf(
  fleet: Fleet,
  name: string,
  knocks: readonly Port[] = [],
): Promise<{ listeners: Listener[]; established: Socket[] }> {
  const output = await fleet.connection(name).run(sh`
    ${DEFINE_DIAL}
    ${knocks.map(({ host, port }) => sh`dial ${host} ${port} >/dev/null || true`)}
    ${knocks.length > 0 ? sh`sleep 1` : sh``}
    ss -ltnp; ss -tnp state established`);
  return { listeners: readListeners(output), established: readSockets(output) };
}
