import { sh } from "../formats/shell.ts";
import { type Listener, readListeners, readSockets, type Socket } from "../formats/sockets.ts";
import type { Port } from "../model/connection.ts";
import { DEFINE_DIAL } from "../scripts/dial.ts";
import type { HostPool } from "./host-pool.ts";

/**
 * A host's sockets, as its kernel has them: neither the link nor a busy server can bend that.
 * The host first dials `knocks` in turn, and gives its servers a second to accept.
 */
export async function socketsOf(
  pool: HostPool,
  name: string,
  knocks: readonly Port[] = [],
): Promise<{ listeners: Listener[]; established: Socket[] }> {
  const output = await pool.connection(name).run(sh`
    ${DEFINE_DIAL}
    ${knocks.map(({ host, port }) => sh`dial ${host} ${port} >/dev/null || true`)}
    ${knocks.length > 0 ? sh`sleep 1` : sh``}
    ss -ltnp; ss -tnp state established`);
  return { listeners: readListeners(output), established: readSockets(output) };
}
