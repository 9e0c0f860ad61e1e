import { connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { address, config, nodeName } from "./config.ts";
import { AGENT, everySecond, fatal, persist, read, write } from "./host.ts";
import { nodePassword, startKubelet } from "./kubelet.ts";
import { ask } from "./supervisor.ts";

const CACHE = `${AGENT}/etc/rke2-agent-load-balancer.json`;

/** Sticks to one server while that answers. The others are remembered for as long as `server` stays the same. */
class Balancer {
  current = new URL(config.server!).hostname;
  readonly #sockets = new Set<Socket>();

  async choose() {
    const cache = JSON.parse(read(CACHE) ?? "{}");
    const known = cache.ServerURL === config.server ? cache.ServerAddresses.map((one) => one.split(":")[0]) : [];
    const tryHost = async (host: string) => ({ host, all: await ask(`https://${host}:9345`, "apiservers") });
    const { host, all } = await tryHost(this.current).catch(() =>
      Promise.any([...known, new URL(config.server!).hostname].map(tryHost)),
    );
    if (host !== this.current) for (const socket of this.#sockets) socket.destroy();
    this.current = host;
    write(CACHE, JSON.stringify({ ServerURL: config.server, ServerAddresses: all.map((one) => `${one}:9345`) }));
  }

  listen() {
    createServer((socket) => {
      this.#sockets.add(socket);
      pipeline(socket, connect(6443, this.current), socket, () => this.#sockets.delete(socket));
    }).listen(6443, "127.0.0.1");
  }
}

export async function agent() {
  if (!config.token) fatal("--token is required");
  if (!config.server) fatal("--server is required");
  const balancer = new Balancer();
  const credentials = await persist("Waiting to retrieve agent configuration; server is not ready", async () => {
    await balancer.choose();
    const node = { name: nodeName, ip: address, password: nodePassword() };
    return ask(`https://${balancer.current}:9345`, "kubelet", node);
  });
  balancer.listen();
  void everySecond("Failed to connect to any server", () => balancer.choose());
  await startKubelet(credentials);
}
