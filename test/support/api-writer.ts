// Creates ten ConfigMaps a second at the endpoint that a kubeconfig names at that moment, until its input ends.
// Every other one goes over a connection that is kept open. Prints one line of JSON for each.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";

const [kubeconfig, prefix] = process.argv.slice(2);
const setting = (key: string) => new RegExp(`${key}: (\\S+)`).exec(readFileSync(kubeconfig, "utf8"))![1];
const [ca, cert, key] = ["certificate-authority", "client-certificate", "client-key"].map((name) =>
  atob(setting(`${name}-data`)),
);
const [kept, fresh] = [true, false].map((keepAlive) => new Agent({ ca, cert, key, keepAlive }));

async function create(name: string, agent: Agent): Promise<number> {
  const url = `${setting("server")}/api/v1/namespaces/default/configmaps`;
  const headers = { "content-type": "application/json" };
  const outgoing = request(url, { method: "POST", agent, headers, signal: AbortSignal.timeout(10_000) });
  const [response] = await once(outgoing.end(JSON.stringify({ metadata: { name } })), "response");
  await text(response);
  return response.statusCode;
}

async function write(number: number) {
  const name = `${prefix}-${number}`;
  const [at, started] = [new Date(), performance.now()];
  const attempt = (agent: Agent) => create(name, agent).catch((error) => error.code ?? error.message);
  const first = await attempt(number % 2 ? fresh : kept);
  const isBroken = ["ECONNRESET", "EPIPE"].includes(first);
  const last = isBroken ? await attempt(fresh) : first;
  // A conflict on the second try means that the first one landed.
  const acknowledged = last === 201 || (isBroken && last === 409);
  console.log(JSON.stringify({ name, at, first, last, acknowledged, seconds: (performance.now() - started) / 1000 }));
}

const writes: Promise<void>[] = [];
const ticker = setInterval(() => writes.push(write(writes.length)), 100);
await text(process.stdin);
clearInterval(ticker);
await Promise.all(writes);
kept.destroy();
