import { execFileSync } from "node:child_process";
import { existsSync, renameSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { address, config, nodeName } from "./config.ts";
import { loadBootstrapData } from "./datastore.ts";
import { etcd, hasWal, LOCAL, members, newMemberName, peerUrl, testDataStore, writeEtcdConfig } from "./etcd.ts";
import { ETCD, fatal, persist, PROGRAMS, read, RESET_FLAG, SERVER, TLS, unixTime, write } from "./host.ts";
import { startKubelet } from "./kubelet.ts";
import { ensureServerCertificates, foundPki, kubeletCredentials } from "./pki.ts";
import { writeEtcdPod } from "./pods.ts";
import { endDataStorePods } from "./server.ts";

function restore(snapshot: string, name: string) {
  if (!existsSync(snapshot)) fatal(`etcd: snapshot path does not exist: ${snapshot}`);
  if (existsSync(ETCD)) renameSync(ETCD, `${ETCD}-old-${unixTime()}`);
  const member = [`--name=${name}`, `--initial-cluster=${name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`];
  const args = ["snapshot", "restore", snapshot, `--data-dir=${ETCD}`, "--initial-cluster-token=", ...member];
  execFileSync(`${PROGRAMS}/etcdutl`, args);
}

/** Leaves this server as the only member. Without a snapshot, the cluster and the member keep their ids.
 * With one, both are made from the peer URL alone. */
export async function reset() {
  const [snapshot, name] = [config["cluster-reset-restore-path"], newMemberName()];
  const token = config.token || read(`${SERVER}/token`);
  const fresh = !existsSync(`${SERVER}/token`);
  if (config.server) {
    fatal("cannot perform cluster-reset while server URL is set - remove server from configuration before resetting");
  }
  if (!snapshot && existsSync(RESET_FLAG)) {
    fatal("cluster-reset was successfully performed, please remove the cluster-reset flag and start rke2 normally");
  }
  endDataStorePods();
  if (snapshot) restore(snapshot, name);
  if (!hasWal()) fatal("there is no etcd data to reset");
  write(`${ETCD}/name`, name);
  write(RESET_FLAG, "");
  foundPki();
  ensureServerCertificates();
  const loopback = {
    "listen-client-urls": LOCAL,
    "advertise-client-urls": LOCAL,
    "listen-peer-urls": "https://127.0.0.1:2380",
  };
  writeEtcdConfig({ "force-new-cluster": true, ...loopback });
  writeEtcdPod();
  await startKubelet(kubeletCredentials(nodeName, address));
  await persist("Failed to test data store connection", async () => {
    await etcd("cluster/member/update", { ID: (await members())[0].ID, peerURLs: [peerUrl] });
    await testDataStore();
  });
  const files =
    (await loadBootstrapData(token)) ?? fatal("bootstrap data already found and encrypted with different token");
  // Long enough for etcd to have saved what it has applied.
  await sleep(1000);
  endDataStorePods();
  if (fresh) rmSync(TLS, { recursive: true });
  for (const [path, content] of Object.entries(files)) write(path, content);
  console.log("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.");
  process.exit();
}
