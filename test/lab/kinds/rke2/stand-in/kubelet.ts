import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { connect } from "node:http2";
import { createConnection } from "node:net";
import { address, config, listOf, nodeName } from "./config.ts";
import { AGENT, fatal, MANIFESTS, persist, PROGRAMS, read, write } from "./host.ts";
import { kubeconfig, type kubeletCredentials, savePair } from "./pki.ts";

const SOCKET = "/run/containerd/containerd.sock";
const PASSWORD = "/etc/rancher/node/password";

export function nodePassword() {
  write(PASSWORD, read(PASSWORD) ?? `${randomBytes(16).toString("hex")}\n`);
  return read(PASSWORD)!.trim();
}

/** containerd tells systemd that it is ready while its CRI still recovers the pods, and a kubelet exits on that. */
function askCri() {
  const session = connect("http://cri", { createConnection: () => createConnection(SOCKET) });
  return new Promise<void>((resolve, reject) => {
    const call = session.on("error", reject).request({
      ":method": "POST",
      ":path": "/runtime.v1.RuntimeService/Version",
      "content-type": "application/grpc",
    });
    // An answer ends with trailers, and an error has only headers.
    call.on("trailers", (trailers) => trailers["grpc-status"] === "0" && resolve());
    call.on("error", reject).on("close", () => reject(new Error("server is not initialized yet")));
    call.resume().end(Buffer.alloc(5));
  }).finally(() => session.destroy());
}

/** The kubelet and containerd end with this process. The pods do not. */
export async function startKubelet({ serverCa, clientCa, client, serving }: ReturnType<typeof kubeletCredentials>) {
  write(`${AGENT}/server-ca.crt`, serverCa);
  write(`${AGENT}/client-ca.crt`, clientCa);
  savePair(`${AGENT}/client-kubelet`, client);
  savePair(`${AGENT}/serving-kubelet`, serving);
  const user = { "client-certificate": `${AGENT}/client-kubelet.crt`, "client-key": `${AGENT}/client-kubelet.key` };
  write(`${AGENT}/kubelet.kubeconfig`, kubeconfig({ "certificate-authority": `${AGENT}/server-ca.crt` }, user));
  mkdirSync(MANIFESTS, { recursive: true });
  const flags = [
    "anonymous-auth=false",
    `client-ca-file=${AGENT}/client-ca.crt`,
    `container-runtime-endpoint=unix://${SOCKET}`,
    `hostname-override=${nodeName}`,
    `kubeconfig=${AGENT}/kubelet.kubeconfig`,
    `node-ip=${address}`,
    `node-labels=${listOf(config["node-label"])}`,
    `pod-manifest-path=${MANIFESTS}`,
    ...listOf(config["node-taint"]).map((taint) => `register-with-taints=${taint}`),
    `tls-cert-file=${AGENT}/serving-kubelet.crt`,
    `tls-private-key-file=${AGENT}/serving-kubelet.key`,
    // What it needs in order to run nested, on a disk and with swap that are not its own.
    "fail-swap-on=false",
    "image-gc-high-threshold=100",
    "eviction-hard=nodefs.available<0%,imagefs.available<0%",
  ].map((flag) => `--${flag}`);
  execFileSync("systemctl", ["start", "containerd"]);
  await persist("Waiting for containerd startup", askCri);
  const logged = ["--identifier=kubelet", `${PROGRAMS}/kubelet`, ...flags];
  const kubelet = spawn("systemd-cat", logged, { stdio: "ignore", env: { PATH: process.env.PATH } });
  kubelet.on("exit", (code) => fatal(`kubelet exited: ${code}`));
  process.on("exit", () => {
    kubelet.kill("SIGKILL");
    spawnSync("systemctl", ["stop", "containerd"]);
  });
}
