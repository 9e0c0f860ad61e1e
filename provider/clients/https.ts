import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { type Agent, request } from "node:https";
import { isIP } from "node:net";
import { text } from "node:stream/consumers";
import { checkServerIdentity } from "node:tls";
import type { Route } from "./ssh.ts";

export interface TlsClient {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
  /** The name that the server's certificate must hold. Through a tunnel the dialled address says nothing. */
  readonly name: string;
}

export async function httpsCall(
  route: Route,
  { name, ...credentials }: TlsClient,
  call: { path: string; method?: string; type?: string; body?: string; seconds: number; agent?: Agent },
): Promise<{ status: number; body: string }> {
  const outgoing = request({
    ...route,
    ...credentials,
    servername: isIP(name) ? "" : name,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    agent: call.agent ?? false,
    method: call.method,
    path: call.path,
    headers: call.type ? { "content-type": call.type, "content-length": Buffer.byteLength(call.body ?? "") } : {},
    signal: AbortSignal.timeout(call.seconds * 1000),
  }).end(call.body);
  const [response] = (await once(outgoing, "response")) as [IncomingMessage];
  return { status: response.statusCode ?? 0, body: await text(response) };
}
