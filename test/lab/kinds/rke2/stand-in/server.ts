import { spawnSync } from "node:child_process";
import { existsSync, renameSync, rmSync } from "node:fs";
import { address, config, critical, nodeName } from "./config.ts";
import { saveBootstrapData } from "./datastore.ts";
import * as member from "./etcd.ts";
import { ETCD, everySecond, fatal, MANIFESTS, persist, RESET_FLAG, unixTime, write } from "./host.ts";
import { nodePassword, startKubelet } from "./kubelet.ts";
import { followNodes, markOwnNode, verifyPassword } from "./nodes.ts";
import { ensureServerCertificates, foundPki, kubeletCredentials } from "./pki.ts";
import { writeControlPlanePods, writeEtcdPod } from "./pods.ts";
import { followSchedule } from "./snapshots.ts";
import { ask, serve } from "./supervisor.ts";

export function endDataStorePods() {
  for (const name of ["etcd", "kube-apiserver"]) rmSync(`${MANIFESTS}/${name}.yaml`, { force: true });
  spawnSync("pkill", ["-KILL", "-x", "etcd|kube-apiserver"]);
}

async function join(server: string) {
  if (!config.token) fatal("RKE2_TOKEN is required to join a cluster");
  const cluster = await ask(server, "server-bootstrap").catch(({ message }) =>
    fatal(`failed to bootstrap: ${message}`),
  );
  const differing = Object.keys(critical).filter((key) => critical[key] !== cluster.critical[key]);
  if (differing.length > 0) fatal(`critical configuration value mismatch between servers: ${differing}`);
  for (const [path, content] of Object.entries<string>(cluster.files)) write(path, content);
  ensureServerCertificates();
  return member.joinAsLearner(cluster.members);
}

/** The write-ahead log alone decides whether this is a member already, whatever `server` answers. */
async function howToStartEtcd() {
  if (!member.hasWal() && config.server) return join(config.server);
  if (config.server) await ask(config.server, "apiservers").catch(() => console.log("Unable to reach the server"));
  console.log(`Starting etcd for ${member.hasWal() ? "existing cluster member" : "new cluster"}`);
  foundPki();
  ensureServerCertificates();
  return member.hasWal() ? {} : member.initial("new", [`${member.memberName()}=${member.peerUrl}`]);
}

export async function server() {
  if (existsSync(`${ETCD}/tombstone`)) {
    console.log("tombstone file has been detected, removing data dir to rejoin the cluster");
    renameSync(ETCD, `${ETCD}-backup-${unixTime()}`);
  }
  if (!member.memberName()) {
    endDataStorePods();
    write(`${ETCD}/name`, member.newMemberName());
  }
  rmSync(RESET_FLAG, { force: true });
  member.writeEtcdConfig(await howToStartEtcd());
  writeEtcdPod();
  if (existsSync(`${MANIFESTS}/kube-apiserver.yaml`)) writeControlPlanePods();
  serve();
  await startKubelet(kubeletCredentials(nodeName, address));
  void everySecond("Failed to check local etcd status for learner management", member.promoteLearners);

  await persist("Failed to test data store connection", () => member.testDataStore().then(saveBootstrapData));
  console.log("etcd data store connection OK");
  writeControlPlanePods();
  await persist("Waiting for the API server", () => verifyPassword(nodeName, nodePassword()));
  await persist("Waiting for the Node", markOwnNode);
  void followSchedule();
  void everySecond("Failed to follow the Nodes", followNodes);
}
