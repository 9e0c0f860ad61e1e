import { isHostAddress, parseAddress } from "../formats/address.ts";
import type { Listener } from "../formats/sockets.ts";
import type { Port } from "../model/connection.ts";
import type { Probe } from "../model/probe.ts";

/** Who would get a connection that the host made to itself. A socket may outlive its address. */
export function listenerAt(own: Probe, listeners: readonly Listener[], { host, port }: Port): Listener | undefined {
  if (isHostAddress(host) && !own.interfaces.some(({ address }) => address === host)) return undefined;
  return listeners.find((one) => one.port === port && (["*", host].includes(one.address) || !parseAddress(host)));
}
