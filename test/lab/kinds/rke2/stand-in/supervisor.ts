// Port 9345, through which nodes join: its server and its client.
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { config, critical } from "./config.ts";
import { members } from "./etcd.ts";
import { call, read, SERVER } from "./host.ts";
import { serverAddresses, verifyPassword } from "./nodes.ts";
import { bootstrapData, clientOf, kubeletCredentials, passwordOf, sha256 } from "./pki.ts";

const FOR_AGENTS = {
  "/v1-rke2/apiservers": serverAddresses,
  "/v1-rke2/kubelet": async ({ name, ip, password }) => {
    await verifyPassword(name, password);
    return kubeletCredentials(name, ip);
  },
};
const FOR_SERVERS = {
  ...FOR_AGENTS,
  "/v1-rke2/server-bootstrap": async () => ({ files: bootstrapData(), critical, members: await members() }),
};

export function serve() {
  const tls = clientOf("server-ca", "serving-kube-apiserver");
  const holds = (file: string, password?: string) => password === passwordOf(read(`${SERVER}/${file}`));
  createServer(tls, async (request, response) => {
    const password = request.headers.authorization;
    const routes = holds("token", password) ? FOR_SERVERS : holds("agent-token", password) ? FOR_AGENTS : {};
    const route = { ...routes, "/cacerts": () => tls.ca }[request.url!];
    try {
      if (!route) throw new Error("not authorized");
      response.end(JSON.stringify(await route(await json(request))));
    } catch (error) {
      response.writeHead(route ? 503 : 401).end((error as Error).message);
    }
  }).listen(9345);
}

export async function ask(url: string, path: string, body = {}) {
  const ca = await call(`${url}/cacerts`, { rejectUnauthorized: false }, {});
  const hash = /^K10(\w+)::/.exec(config.token ?? "")?.[1];
  if (hash && hash !== sha256(ca)) throw new Error("token CA hash does not match the Cluster CA certificate hash");
  const headers = { authorization: passwordOf(config.token) };
  return call(`${url}/v1-rke2/${path}`, { ca, servername: "kubernetes", headers }, body);
}
