import { once } from "node:events";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { type Agent, request } from "node:https";
import { isIP } from "node:net";
import { text } from "node:stream/consumers";
import { checkServerIdentity, type ConnectionOptions } from "node:tls";
import type { TlsClient } from "../model/connection.ts";
import type { Route } from "./ssh.ts";

export function tlsOptions({ name, expired, ...credentials }: TlsClient): ConnectionOptions {
  return {
    ...credentials,
    servername: isIP(name) ? "" : name,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    rejectUnauthorized: !expired,
  };
}

/** Plain HTTP without `tls`. */
export async function httpsCall(
  route: Route,
  tls: TlsClient | undefined,
  call: { path: string; method?: string; type?: string; body?: string; seconds: number; agent?: Agent },
): Promise<{ status: number; body: string }> {
  const options = {
    ...route,
    agent: call.agent ?? false,
    method: call.method,
    path: call.path,
    headers: call.type ? { "content-type": call.type, "content-length": Buffer.byteLength(call.body ?? "") } : {},
    signal: AbortSignal.timeout(Math.ceil(call.seconds * 1000)),
  };
  const outgoing = tls ? request({ ...options, ...tlsOptions(tls) }) : plainRequest(options);
  const [response] = (await once(outgoing.end(call.body), "response")) as [IncomingMessage];
  return { status: response.statusCode ?? 0, body: await text(response) };
}
