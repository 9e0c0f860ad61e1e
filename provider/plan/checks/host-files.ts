import { hostServiceOf, PLAIN_FILES, USER_KUBECONFIGS } from "../../distros/host-services.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { matchesAny } from "../../formats/paths.ts";
import { mebibytes } from "../../formats/size.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { LARGEST_FILE } from "../../limits.ts";
import type { Problem } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { COMPONENTS } from "../../survey/facts.ts";
import { componentsOf } from "../files/places.ts";
import { isUndecidable, mapOf, movesAwaiting } from "../situation/pending.ts";
import { reachable, type Situation } from "../situation/situation.ts";

export function inheritedAddresses({ spec, facts, distro, believed }: Situation): Problem[] {
  const masters = withRole(spec, "control-plane");
  return distro.perHostSettings(facts.api?.configMaps ?? []).flatMap(({ setting, addresses }) => {
    const owner = masters.find(({ name, address }) =>
      addresses.some((one) => one === address || believed[name]?.includes(one)),
    );
    const found = `its own address is in the cluster-wide ${setting}, which every other master would inherit.`;
    return owner && masters.length > 1
      ? [
          {
            node: owner.name,
            found,
            remedy: "Take it out with `kubectl -n kube-system edit configmap kubeadm-config`.",
          },
        ]
      : [];
  });
}

export function undecidableFiles(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) =>
    Object.keys(host.progress.files)
      .filter((path) => path in host.files && isUndecidable(situation.ledger, host, path))
      .map((path) => ({
        node: node.name,
        found: `${path} was changed by someone else in the middle of a swap, so it cannot be told whether it has followed.`,
        remedy: `Put back its copy from the newest folder in /var/lib/kubemend/runs.`,
      })),
  );
}

/** A file that a hand edit broke would otherwise pass for a missing one, and its component for lost. */
export function unreadableFiles(situation: Situation): Problem[] {
  return reachable(situation).flatMap(({ node, host }) => {
    const isBroken = (path: string, read: (content: string) => unknown): boolean =>
      Boolean(host.files[path]?.content.trim()) && !read(host.files[path]?.content ?? "");
    const manifests = COMPONENTS.map((name) => `${situation.distro.manifests}/${name}.yaml`);
    const kubeconfigs = [
      ...componentsOf(host).flatMap(({ flags }) => flags.kubeconfig ?? []),
      ...situation.distro.adminKubeconfigs.filter((path) => !USER_KUBECONFIGS.includes(path)),
    ];
    return [
      ...manifests
        .filter((path) => isBroken(path, readStaticPod))
        .map((path) => `${path} cannot be read as a pod manifest.`),
      ...kubeconfigs
        .filter((path) => isBroken(path, readKubeconfig))
        .map((path) => `${path} cannot be read as a kubeconfig.`),
    ].map((found) => ({
      node: node.name,
      found,
      remedy: "Correct its YAML; a tab in the indentation is the usual cause.",
    }));
  });
}

/** A file that is too large to read would be passed over, and keep its old addresses. */
export function oversizedFiles(situation: Situation): Problem[] {
  const isSettings = (path: string): boolean =>
    matchesAny(path, PLAIN_FILES) ||
    (hostServiceOf(path) !== undefined && /(exports|\.(conf|cfg|toml|json|yaml))$/.test(path));
  return reachable(situation)
    .filter(({ node }) => Object.keys(mapOf(movesAwaiting(situation.ledger, node.name))).length > 0)
    .flatMap(({ node, host }) =>
      host.oversized.filter(isSettings).map((path) => ({
        node: node.name,
        found: `${path} may have to follow the move, but is larger than ${mebibytes(LARGEST_FILE)}.`,
        remedy: "Take its bulk out for the time of the repair.",
      })),
    );
}
