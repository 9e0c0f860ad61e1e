import { join } from "node:path";
import { cached, source } from "./cache.ts";
import { Cluster } from "./cluster.ts";
import { BUILT_IN_DATA, writeData } from "./data.ts";
import { copyDisk } from "./disk.ts";
import type { Kind } from "./kinds/kind.ts";
import type { NewHost } from "./site.ts";
import { softwareOf } from "./software.ts";

/** Ends the leaders and frees their Leases, as a clean shutdown would, so that a copy need not wait 15 s for them. */
async function resignLeaders(cluster: Cluster) {
  const stop = "systemctl stop kubelet; pkill -KILL -x 'kube-scheduler|kube-controller' || [ $? = 1 ]";
  await Promise.all(cluster.masters.map((master) => master.run(stop)));
  const leaders = ["kube-scheduler", "kube-controller-manager"];
  await cluster.kubectl(["-n=kube-system", "patch", "lease", ...leaders, `-p={"spec":{"holderIdentity":""}}`]);
  // Old versions lock an Endpoints object as well.
  await cluster.kubectl(["-n=kube-system", "delete", "endpoints", ...leaders, "--ignore-not-found"]);
}

/** The hosts of a kind, each with the saved disk of a working cluster. Builds that cluster on first use. */
export async function snapshotOf(kind: Kind): Promise<NewHost[]> {
  const { node, plain, release } = await softwareOf(kind);
  const hosts = kind.hosts.map(({ name, address, ...traits }) => ({
    name,
    address,
    software: traits.plain ? plain : node,
  }));
  const inputs = [
    hosts,
    kind.hosts,
    ["addons.ts", "blank.ts", "data.ts", "pod-network.ts", "snapshot.ts", ...kind.sources].map(source),
  ];

  const folder = await cached(`cluster-${kind.name}`, inputs, async (folder) => {
    const cluster = new Cluster("build", kind);
    await cluster.create();
    await cluster.install(hosts);
    await cluster.powerOnAll();
    await kind.install(cluster, release);
    await cluster.waitUntilWorking();
    await writeData(cluster, BUILT_IN_DATA);
    await resignLeaders(cluster);
    await cluster.powerOffAll();
    await Promise.all(cluster.hosts.map((host) => copyDisk(host.disk, join(folder, host.name))));
    await cluster.destroy();
  });
  return hosts.map((host) => ({ ...host, saved: join(folder, host.name) }));
}
