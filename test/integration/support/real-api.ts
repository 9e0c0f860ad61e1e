import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { KubeClient } from "../../../provider/clients/kubernetes.ts";
import { collectionPath, objectPath } from "../../../provider/formats/objects/kinds.ts";
import { kubeconfig } from "../../unit/support/kubeadm-files.ts";
import { authority, leaf } from "../../unit/support/pki.ts";
import { withEtcd } from "./real-etcd.ts";

export const eventually = (check, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 100 });

/** A real etcd, API server and controller manager on loopback, for the whole of a test file. No kubelet runs. */
export function realApi(folder) {
  const ca = authority("kubernetes");
  const serving = leaf(ca, "/CN=kube-apiserver", ["kubernetes", "127.0.0.1"]);
  const admin = leaf(ca, "/O=system:masters/CN=admin");
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const children = [];
  const start = (program, flags) => {
    const log = openSync(join(folder, `${program}.log`), "w");
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    children.push(spawn(program, args, { stdio: ["ignore", log, log] }));
  };
  const [started, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  let etcd;

  const cluster = {
    connect: () =>
      new KubeClient(
        { host: "127.0.0.1", port: cluster.port },
        { ca: ca.certificate, cert: admin.certificate, key: admin.key, name: "kubernetes" },
      ),
    create: async (kind, metadata, rest = {}) => {
      const path = collectionPath({ kind, namespace: metadata.namespace });
      return JSON.parse(await cluster.api.call("POST", path, { body: { metadata, ...rest } }));
    },
    /** The object as it is now. */
    read: (object) => cluster.api.get(objectPath(object)),
  };

  beforeAll(async () => {
    mkdirSync(join(folder, "etcd"), { mode: 0o700 });
    etcd = withEtcd(join(folder, "etcd"), (urls) => (started.resolve(urls), ended.promise));
    const { client, spare } = await Promise.race([started.promise, etcd]);
    cluster.port = Number(new URL(spare).port);
    cluster.api = cluster.connect();
    const key = file("serving.key", serving.key);
    start("kube-apiserver", {
      "etcd-servers": client,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "secure-port": cluster.port,
      "tls-cert-file": file("serving.crt", serving.certificate),
      "tls-private-key-file": key,
      "client-ca-file": file("ca.crt", ca.certificate),
      "service-account-key-file": key,
      "service-account-signing-key-file": key,
      "service-account-issuer": "https://kubernetes",
      "service-cluster-ip-range": "10.96.0.0/16",
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
    });
    await eventually(() => cluster.api.assertReady(), 120_000);
    start("kube-controller-manager", {
      kubeconfig: file("admin.conf", kubeconfig(`https://127.0.0.1:${cluster.port}`, ca, admin)),
      controllers: "persistentvolume-binder,pv-protection,pvc-protection,daemonset,statefulset",
      // A claim that is bound only in the next round would pass unnoticed.
      "pvclaimbinder-sync-period": "1h",
      "leader-elect": false,
      "secure-port": 0,
      "kube-api-qps": 200,
      "flex-volume-plugin-dir": join(folder, "plugins"),
    });
  }, 150_000);

  afterAll(async () => {
    cluster.api?.close();
    const running = children.filter(({ exitCode }) => exitCode === null);
    await Promise.all(running.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    ended.resolve();
    await etcd;
  }, 30_000);
  return cluster;
}
