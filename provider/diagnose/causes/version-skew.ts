import { siblingsIn } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { oneLine } from "../../formats/text.ts";
import { leftToOperator, restorableKubelets } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

const minorOf = (version = ""): number => Number(/\bv?1\.(\d+)\.\d+/.exec(version)?.[1]);

/** Kubernetes allows no kubelet that is newer than the API servers, and none that is over three versions older. */
export const versionSkew: Cause = {
  reason: "VersionSkew",
  manual: {
    sees: "a kubelet is newer than the API servers, or over three versions older",
    does: "[names both versions, and what to install](left-to-you.md)",
  },
  detect(cluster) {
    const images = siblingsIn(cluster).map(({ components }) =>
      components["kube-apiserver"]?.image?.replace(/@.*/, "").split(":").at(-1),
    );
    const [server] = present([cluster.observed.api?.version, ...images])
      .filter(minorOf)
      .sort((a, b) => minorOf(b) - minorOf(a));
    return restorableKubelets(cluster).flatMap(({ node: { name: node }, host }): Detection[] => {
      const ahead = minorOf(host.kubeletVersion) - minorOf(server);
      if (!(ahead > 0 || ahead < -3)) return [];
      const saw = `its kubelet is ${oneLine(host.kubeletVersion ?? "")}, and the API servers are ${server}`;
      const version = `1.${minorOf(server)}`;
      const remedy = `Install the kubelet of ${version} there, as with \`apt-get install --allow-downgrades 'kubelet=${version}.*'\`, or upgrade the control plane first.`;
      return [
        {
          ...leftToOperator(node, `${saw}, which Kubernetes does not support.`, remedy),
          evidence: [{ node, source: "kubelet --version", saw }],
        },
      ];
    });
  },
};
