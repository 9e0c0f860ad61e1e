import { isUndecidable, mapOf, movesAwaiting } from "../../analyze/addresses/moves.ts";
import { adminKubeconfigsOn } from "../../analyze/files/credentials.ts";
import { managedFilesOn } from "../../analyze/files/managed-files.ts";
import { isLost } from "../../analyze/host/needed-files.ts";
import { hostServiceOf, PLAIN_FILES } from "../../analyze/host/services.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { matchesAny } from "../../formats/paths.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { LARGEST_FILE, mebibytes } from "../../limits.ts";
import { type ClusterState, reachable } from "../../model/cluster-state.ts";
import { componentsOf } from "../../model/host.ts";
import { manifestPaths } from "../../model/layout.ts";
import { restartsService, updateHost } from "../../operations/host/update-host.ts";
import { type Step, stepsOf } from "../../operations/operation.ts";
import { listOf, type Problem } from "../../problem.ts";
import { withRole } from "../../spec/spec.ts";
import { editsOf } from "./keys.ts";

export function inheritedAddresses({ spec, observed, distro, believed }: ClusterState): Problem[] {
  const masters = withRole(spec, "control-plane");
  return (distro.perHostSettings?.(observed.api?.configMaps ?? []) ?? []).flatMap(({ setting, addresses }) => {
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

export function undecidableFiles(cluster: ClusterState): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) =>
    Object.keys(host.progress.files)
      .filter((path) => path in host.files && isUndecidable(cluster.ledger, host, path))
      .map((path) => ({
        node: node.name,
        found: `${path} was changed by someone else in the middle of a swap, so it cannot be told whether it has followed.`,
        remedy: `Put back its copy from the newest folder in /var/lib/kubemend/runs.`,
      })),
  );
}

/** A file that a hand edit broke would otherwise pass for a missing one, and its component for lost. */
export function unreadableFiles(cluster: ClusterState, steps: readonly Step[]): Problem[] {
  return reachable(cluster).flatMap(({ node, host }) => {
    const replaced = steps.flatMap((one) => (one.node === node.name ? editsOf(one) : [])).map(({ path }) => path);
    const isBroken = (path: string, read: (content: string) => unknown): boolean =>
      !replaced.includes(path) &&
      !isLost(host, path) &&
      /[^\s\0]/.test(host.files[path]?.content ?? "") &&
      !read(host.files[path]?.content ?? "");
    const manifests = manifestPaths(cluster.distro);
    const kubeconfigs = [
      ...componentsOf(host).flatMap(({ flags }) => flags.kubeconfig ?? []),
      ...(host.components["kube-apiserver"] ? adminKubeconfigsOn(host) : []),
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

function oversizedAmong(cluster: ClusterState, isWanted: (path: string) => boolean, remedy: string): Problem[] {
  return reachable(cluster)
    .filter(({ node }) => Object.keys(mapOf(movesAwaiting(cluster.ledger, node.name))).length > 0)
    .flatMap(({ node, host }) =>
      host.oversized.filter(isWanted).map((path) => ({
        node: node.name,
        found: `${path} may have to follow the move, but is larger than ${mebibytes(LARGEST_FILE)}.`,
        remedy,
      })),
    );
}

/** The files through which nodes find each other and the API. */
function isVital(path: string): boolean {
  const service = hostServiceOf(path);
  const isMain =
    service?.kind !== undefined && [".cfg", ".conf"].some((end) => path.endsWith(`/${service.name}${end}`));
  return isMain || matchesAny(path, PLAIN_FILES);
}

/** A file that is too large to read would be passed over, and keep its old addresses. */
export function oversizedFiles(cluster: ClusterState): Problem[] {
  return oversizedAmong(cluster, isVital, "Take its bulk out for the time of the repair.");
}

export function oversizedWarnings(cluster: ClusterState): Problem[] {
  const isSettings = (path: string): boolean =>
    hostServiceOf(path) !== undefined && /(exports|\.(conf|cfg|toml|json|yaml))$/.test(path);
  return oversizedAmong(
    cluster,
    (path) => isSettings(path) && !isVital(path),
    "Edit it by hand if it holds an old address.",
  );
}

/** An edit takes effect only when its reader is told, and that may run in a way that kubemend does not know. */
export function unreadEdits(cluster: ClusterState, steps: readonly Step[]): Problem[] {
  const edited = Map.groupBy(stepsOf(steps, updateHost), ({ node }) => node);
  return reachable(cluster).flatMap(({ node, host }) => {
    const paths = (edited.get(node.name) ?? [])
      .flatMap(({ edits }) => edits)
      .filter(({ path, changes }) => hostServiceOf(path, host) && changes.every(({ kind }) => kind !== "set-aside"))
      .map(({ path }) => path);
    const places = paths.length > 0 ? managedFilesOn(host, cluster.distro, cluster.ledger.cluster) : [];
    const isStarted = (path: string): boolean =>
      (edited.get(node.name) ?? []).some((one) => restartsService(one, hostServiceOf(path, host)?.name ?? ""));
    const unread = places.filter(
      ({ path, readers }) => paths.includes(path) && readers.length === 0 && !isStarted(path),
    );
    return [...Map.groupBy(unread, ({ path }) => hostServiceOf(path, host)?.name)].map(([name, files]) => ({
      node: node.name,
      found: `${listOf(files.map(({ path }) => path))} will change, but no ${name} was found there to check and reload.`,
      remedy: "If one runs in some other way, reload it yourself.",
    }));
  });
}
