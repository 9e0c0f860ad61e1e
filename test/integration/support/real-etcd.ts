import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { etcdFolder } from "../../lab/etcd-versions.ts";

export async function freeUrls(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const urls = servers.map((server) => `http://127.0.0.1:${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return urls;
}

/** A program of one of the lab's other versions of etcd, or else the one on PATH. */
export const etcdProgram = (name, version?) => (version ? join(etcdFolder(version), name) : name);

/** Starts a real etcd on loopback. `urls` are those of an earlier start, or from `freeUrls`. */
export async function startEtcd(dataDir, { version, urls: [client, peer], name = "solo", flags = {} }) {
  const all = {
    name,
    "data-dir": dataDir,
    "listen-client-urls": client,
    "advertise-client-urls": client,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `${name}=${peer}`,
    ...flags,
  };
  const etcd = spawn(
    etcdProgram("etcd", version),
    Object.entries(all).map(([name, value]) => `--${name}=${value}`),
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
  return { etcdctl, client, peer, stop: (signal?) => (etcd.kill(signal), exited) };
}

/** Runs a real etcd named `solo` while `use` does, and stops it in good order. */
export async function withEtcd(dataDir, use, flags = {}, version?) {
  const [plain, peer, spare] = await freeUrls(3);
  const client = "cert-file" in flags ? plain.replace("http", "https") : plain;
  const etcd = await startEtcd(dataDir, { version, urls: [client, peer], flags });
  try {
    return await use({ ...etcd, spare });
  } finally {
    await etcd.stop();
  }
}
