import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";

async function freeUrls(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const urls = servers.map((server) => `http://127.0.0.1:${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return urls;
}

/** Runs a real etcd named `solo` on loopback while `use` does, and stops it in good order. */
export async function withEtcd(dataDir, use, tlsFlags?) {
  const [plain, peer, spare] = await freeUrls(3);
  const client = tlsFlags ? plain.replace("http", "https") : plain;
  const flags = {
    name: "solo",
    "data-dir": dataDir,
    "listen-client-urls": client,
    "advertise-client-urls": client,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `solo=${peer}`,
    ...tlsFlags,
  };
  const etcd = spawn(
    "etcd",
    Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    { stdio: "ignore" },
  );
  await once(etcd, "spawn");
  const exited = once(etcd, "exit");
  const etcdctl = async (...args) =>
    (
      await promisify(execFile)("etcdctl", [
        `--endpoints=${client}`,
        "--dial-timeout=20s",
        "--command-timeout=20s",
        ...args,
      ])
    ).stdout;
  try {
    return await use({ etcdctl, client, peer, spare });
  } finally {
    etcd.kill();
    await exited;
  }
}
