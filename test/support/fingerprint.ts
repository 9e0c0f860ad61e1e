import type { Host } from "../lab/host.ts";

const CONFIGURATION = "/etc /root /home /opt /usr/local /var/lib/kubelet/*.{yaml,env} /var/lib/kubelet/pki";
// As the kernel knows them: cut to 15 characters.
const PROGRAMS = "kubelet|containerd|etcd|kube-apiserver|kube-controller|kube-scheduler|kube-lb|haproxy|keepalived";

const parseTable = (text: string) => Object.fromEntries(text.match(/.+/g)?.map((line) => line.split("\t")) ?? []);

async function filesBelow(host: Host, paths: string) {
  const found = `for path in ${paths}; do [ ! -e $path ] || find $path`;
  const [attributes, hashes] = await Promise.all([
    host.run(`${found} -type d -printf '%p\\t%m %u:%g\\n' -o -printf '%p\\t%m %u:%g %T@ %l\\n'; done`),
    host.run(`${found} -type f -exec sha256sum {} +; done | sed -E 's/^(\\S+)  (.*)/\\2\\t\\1/'`),
  ]);
  const files: Record<string, string> = parseTable(attributes);
  for (const [path, hash] of Object.entries(parseTable(hashes))) files[path] += hash;
  return files;
}

/** What must stay equal if nothing was changed or restarted on a running host. */
export async function fingerprint(host: Host) {
  const list = `awk '$2 ~ /^[(](${PROGRAMS})[)]$/ { print $2 " pid " $1 " started " $22 }'`;
  // Other processes may end while they are being listed.
  const processes = await host.run(`{ cat /proc/[0-9]*/stat 2>/dev/null || true; } | ${list}`);
  // A kubelet that has not joined exits and starts again every ten seconds.
  const steady = (line: string) => !line.startsWith("(kubelet)") || host.has("/var/lib/kubelet/config.yaml");
  return {
    files: await filesBelow(host, CONFIGURATION),
    kubemend: await filesBelow(host, "/var/lib/kubemend"),
    processes: (processes.match(/.+/g) ?? []).filter(steady).sort(),
  };
}
