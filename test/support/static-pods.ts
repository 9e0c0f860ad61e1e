// Edits a kubeadm host's static pods, as their owners do.
import { parse, stringify } from "yaml";
import type { Host } from "../lab/host.ts";

export const manifestOf = (component: string) => `/etc/kubernetes/manifests/${component}.yaml`;

async function editPod(host: Host, component: string, edit: (spec) => unknown) {
  const pod = parse(await host.readFile(manifestOf(component)));
  edit(pod.spec);
  await host.writeFile(manifestOf(component), stringify(pod));
}

/** A flag without a value is taken out. */
export const setFlags = (host: Host, component: string, flags: Record<string, string | undefined>) =>
  editPod(host, component, ({ containers: [container] }) => {
    const kept = container.command.filter((word) => !(word.slice(2).split("=")[0] in flags));
    const added = Object.entries(flags).flatMap(([name, value]) => (value ? `--${name}=${value}` : []));
    container.command = [...kept, ...added];
  });

/** As after Kubernetes' own restore procedure, which leaves the old folder where it was. */
export async function moveDataByHostPath(host: Host) {
  await host.run("mkdir /data; cp -a /var/lib/etcd /data/etcd");
  await editPod(host, "etcd", ({ volumes }) => {
    volumes.find(({ name }) => name === "etcd-data").hostPath.path = "/data/etcd";
  });
}

export async function moveLogApart(host: Host, dataDir: string) {
  await host.run(`mkdir /fast; mv ${dataDir}/member/wal /fast/wal`);
  await setFlags(host, "etcd", { "wal-dir": "/log/wal" });
  await editPod(host, "etcd", ({ volumes, containers: [{ volumeMounts }] }) => {
    volumes.push({ name: "log", hostPath: { path: "/fast", type: "DirectoryOrCreate" } });
    volumeMounts.push({ name: "log", mountPath: "/log" });
  });
}
