// Installers that wrap kubeadm, whose hosts look like its own.
import { describe, expect, test } from "vitest";
import { unsupportedCluster } from "../../../provider/analyze/distro.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { Cluster } from "../support/cluster.ts";

function clusterWith(paths, names = ["master1", "master2", "master3"]) {
  const cluster = new Cluster();
  for (const name of names)
    cluster.machines[name].traits = {
      markers: paths.filter((path) => DISTROS.unsupported.some(({ signs }) => signs.flat().includes(path))),
    };
  return cluster;
}
const adoptionOf = (cluster) => unsupportedCluster(Object.values(cluster.observed().hosts)).map(describeProblem);

describe.each([
  ["KubeKey 4", ["/etc/kubekey/scripts/init-os.sh"]],
  ["KubeKey 4", ["/usr/local/bin/kube-scripts/renew_script.sh"]],
  ["sealos", ["/var/lib/sealos/data"]],
  ["sealos", ["/etc/image-cri-shim.yaml"]],
  ["k3s", ["/etc/systemd/system/k3s.service"]],
])("%s, by %j", (installer, paths) => {
  test("is refused by name, in a plan and for adoption", () => {
    const cluster = clusterWith(paths);
    const refusals = [1, 2, 3].map((n) => expect.stringContaining(`master${n}: it was set up by ${installer}, which`));
    expect(cluster.plan().refusals.map(describeProblem)).toEqual(refusals);
    expect(cluster.plan().stages).toEqual([]);
    expect(adoptionOf(cluster)).toEqual(refusals);
  });

  test("may be on another cluster's balancer", () => expect(adoptionOf(clusterWith(paths, ["lb"]))).toEqual([]));
});
