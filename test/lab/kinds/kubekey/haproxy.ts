// `internalLoadbalancer: haproxy`: each worker reaches the masters through a static pod of its own.
import { createHash } from "node:crypto";
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { IMAGE_REPOSITORY } from "../../system.ts";
import { waitFor } from "../../wait.ts";
import { importImage } from "./image.ts";

export const HAPROXY_CONFIG = "/etc/kubekey/haproxy/haproxy.cfg";
export const HAPROXY_MANIFEST = "/etc/kubernetes/manifests/haproxy.yaml";

const IMAGE = `${IMAGE_REPOSITORY}/haproxy:lab`;
const MOUNTED_AT = "/usr/local/etc/haproxy/";

export const checksumOf = (text: string) => createHash("md5").update(text).digest("hex");

// KubeKey checks every 15 s, which would add half a minute to each boot of the lab.
const configuration = (masters: Host[]) =>
  lines(
    ["global", "    maxconn 1000", ""],
    ["defaults", "    mode http", "    option redispatch", "    retries 5"],
    ["    timeout connect 30s", "    timeout client 30s", "    timeout server 15m", "    timeout check 30s", ""],
    ["frontend healthz", "  bind *:8081", "  mode http", "  monitor-uri /healthz", ""],
    ["frontend kube_api_frontend", "  bind 127.0.0.1:6443", "  mode tcp", "  default_backend kube_api_backend", ""],
    ["backend kube_api_backend", "  mode tcp", "  balance leastconn"],
    "  default-server inter 1s downinter 1s rise 2 fall 2",
    ["  option httpchk GET /healthz", "  http-check expect status 200"],
    masters.map(({ name, address }) => `  server ${name} ${address}:6443 check check-ssl verify none`),
  );

function manifest(checksum: string) {
  const probe = () => ({ httpGet: { path: "/healthz", port: 8081 } });
  const container = {
    name: "haproxy",
    image: IMAGE,
    imagePullPolicy: "IfNotPresent",
    livenessProbe: probe(),
    readinessProbe: probe(),
    volumeMounts: [{ mountPath: MOUNTED_AT, name: "etc-haproxy", readOnly: true }],
  };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: "haproxy",
      namespace: "kube-system",
      labels: { "k8s-app": "kube-haproxy" },
      annotations: { "cfg-checksum": checksum },
    },
    spec: {
      hostNetwork: true,
      priorityClassName: "system-node-critical",
      containers: [container],
      volumes: [{ name: "etc-haproxy", hostPath: { path: "/etc/kubekey/haproxy" } }],
    },
  };
  return stringify(pod).replace(/(?<=cfg-checksum: ).*/, `"${checksum}"`);
}

/** On a `bare` host, an import that waits for containerd is the stand-in for a registry. */
export async function writeHaproxyPod(worker: Host, masters: Host[], { bare = false } = {}) {
  const command = ["haproxy", "-W", "-db", "-f", `${MOUNTED_AT}haproxy.cfg`];
  await importImage(worker, IMAGE, ["/usr/sbin/haproxy"], command, bare);
  await worker.writeFile(HAPROXY_CONFIG, configuration(masters));
  await worker.writeFile(HAPROXY_MANIFEST, manifest(checksumOf(configuration(masters))));
}

/** Like KubeKey, gives the image to no master. */
export async function startHaproxyPod(worker: Host, masters: Host[]) {
  await writeHaproxyPod(worker, masters);
  const ask = () => worker.run("curl -fsSk -m 2 https://127.0.0.1:6443/healthz");
  await waitFor(`haproxy on ${worker.name}`, ask, { seconds: 40 });
}
