// `loadbalancer_apiserver_localhost`: each worker reaches the masters through a static pod of its own.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { stringify } from "yaml";
import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";
import { IMAGE_REPOSITORY } from "../../system.ts";
import { waitFor } from "../../wait.ts";
import { importImage } from "../kubekey/image.ts";
import { nginxPackages } from "./software.ts";

export const PROXIES = {
  nginx: {
    pod: "nginx-proxy",
    settings: "/etc/nginx/nginx.conf",
    mountPath: "/etc/nginx",
    write: (masters: Host[]) =>
      lines(
        ["error_log stderr notice;", "events {", "}", "", "stream {", "  upstream kube_apiserver {", "    least_conn;"],
        masters.map(({ address }) => `    server ${address}:6443;`),
        ["    }", "", "  server {", "    listen        127.0.0.1:6443;", "    proxy_pass    kube_apiserver;"],
        ["    proxy_timeout 10m;", "    proxy_connect_timeout 1s;", "  }", "}", "", "http {", "  server {"],
        ["    listen 8081;", "    location /healthz {", "      return 200;", "    }", "  }", "}"],
      ),
  },
  haproxy: {
    pod: "haproxy",
    settings: "/etc/haproxy/haproxy.cfg",
    mountPath: "/usr/local/etc/haproxy/",
    write: (masters: Host[]) =>
      lines(
        ["defaults", "  mode tcp", "  timeout connect 30s", "  timeout client 5m", "  timeout server 15m"],
        ["frontend healthz", "  bind 0.0.0.0:8081", "  mode http", "  monitor-uri /healthz"],
        ["frontend kube_api_frontend", "  bind 127.0.0.1:6443", "  default_backend kube_api_backend"],
        ["backend kube_api_backend", "  default-server inter 1s", "  option httpchk GET /healthz"],
        masters.map(({ name, address }) => `  server ${name} ${address}:6443 check check-ssl verify none`),
      ),
  },
};

export type Proxy = keyof typeof PROXIES;

export const checksumOf = (text: string) => createHash("sha1").update(text).digest("hex");

/** Debian's nginx loads as a module what the official image has built in. */
async function importProxyImage(worker: Host, proxy: Proxy, later: boolean) {
  const image = `${IMAGE_REPOSITORY}/${proxy}:lab`;
  if (proxy === "haproxy") {
    const command = ["haproxy", "-W", "-db", "-f", `${PROXIES.haproxy.mountPath}haproxy.cfg`];
    return importImage(worker, image, ["/usr/sbin/haproxy"], command, later);
  }
  const sources = ["/usr/sbin/nginx", "/usr/lib/nginx/modules/ngx_stream_module.so"];
  const files = sources.map((path) => `/usr/sbin/${basename(path)}`);
  for (const [index, path] of sources.entries())
    await worker.run(`install /dev/stdin ${files[index]}`, { input: await readFile((await nginxPackages()) + path) });
  const start = `mkdir -p /var/lib/nginx /var/log/nginx /run; exec nginx -g 'daemon off; load_module ${files[1]};'`;
  await importImage(worker, image, [...files, "/bin/sh", "/bin/mkdir"], ["sh", "-c", start], later);
  await worker.run(`rm ${files.join(" ")}`);
}

/** A `bare` worker gets the image once it has a runtime, as from a registry. */
export async function writeProxyPod(worker: Host, masters: Host[], proxy: Proxy, { bare = false } = {}) {
  const { pod, settings, mountPath, write } = PROXIES[proxy];
  const container = {
    name: pod,
    image: `${IMAGE_REPOSITORY}/${proxy}:lab`,
    readinessProbe: { httpGet: { path: "/healthz", port: 8081 } },
    volumeMounts: [{ mountPath, name: "settings", readOnly: true }],
  };
  const annotations = { [`${proxy}-cfg-checksum`]: checksumOf(write(masters)) };
  const volumes = [{ name: "settings", hostPath: { path: `/etc/${proxy}` } }];
  const manifest = stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: pod, namespace: "kube-system", annotations },
    spec: { hostNetwork: true, containers: [container], volumes },
  });
  await importProxyImage(worker, proxy, bare);
  await worker.writeFile(settings, write(masters));
  await worker.writeFile(`/etc/kubernetes/manifests/${pod}.yml`, manifest.replace(/(?<=checksum: )\w+/, '"$&"'));
}

export async function startProxyPod(worker: Host, masters: Host[], proxy: Proxy) {
  await writeProxyPod(worker, masters, proxy);
  const ask = () => worker.run("curl -fsSk -m 2 https://localhost:6443/healthz");
  await waitFor(`${PROXIES[proxy].pod} on ${worker.name}`, ask, { seconds: 40 });
}
