import { once } from "node:events";
import { createServer } from "node:https";
import { onTestFinished } from "vitest";
import { KubeClient } from "../../../provider/clients/kubernetes.ts";
import { authority, leaf } from "./pki.ts";

/** A client of a stand-in for an API server, on loopback. `replies` maps a path to a status and body; others are 404. Without a status, a call hangs. */
export async function standInApi(replies, certified = "kubernetes") {
  const ca = authority("kubernetes");
  const [serving, admin] = [leaf(ca, "/CN=kube-apiserver", [certified]), leaf(ca, "/CN=admin")];
  const tls = { ca: ca.certificate, cert: serving.certificate, key: serving.key, requestCert: true };
  const server = createServer(tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "https://kubernetes");
    const reply = replies[pathname] ?? [404, "404 page not found"];
    const [status, body] = typeof reply === "function" ? reply(searchParams) : reply;
    if (status) response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = new KubeClient(
    { host: "127.0.0.1", port: server.address().port },
    { ca: ca.certificate, cert: admin.certificate, key: admin.key, name: "kubernetes" },
  );
  onTestFinished(() => {
    client.close();
    server.close();
  });
  return client;
}
