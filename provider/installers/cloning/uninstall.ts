import { kubeconfigAt } from "../../analyze/host/certificates.ts";
import { podsOf } from "../../analyze/host/components.ts";
import { HOST_SERVICES, USER_KUBECONFIGS } from "../../analyze/host/services.ts";
import { present, unique } from "../../collections.ts";
import { hostOf } from "../../formats/address.ts";
import { matchesAny } from "../../formats/paths.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import { type ComponentName, serviceOf } from "../../model/component.ts";
import { type FileEdit, settingAside } from "../../model/edits.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import { updateHost } from "../../operations/host/update-host.ts";
import { type Step, step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { type NodeSpec, runsKubelet } from "../../spec/spec.ts";
import { filesToCopy } from "./clone.ts";

/** Takes components off a host. Their files, keys included, are set aside, but for those that others still use. */
export function uninstallStep(
  cluster: ClusterState,
  node: NodeSpec,
  host: Host,
  names: readonly ComponentName[],
): Step[] {
  const going = componentsOf(host).filter(({ name }) => names.includes(name));
  if (going.length === 0) return [];
  const isMaster = names.includes("kube-apiserver");
  const stays = (name: ComponentName): boolean =>
    !names.includes(name) &&
    (isMaster ||
      (name === "etcd"
        ? node.roles.includes("etcd")
        : name === "kubelet"
          ? runsKubelet(node)
          : node.roles.includes("control-plane")));
  const needed = componentsOf(host).flatMap(({ name, files }) => (stays(name) ? files : []));
  const vipPods = podsOf(host, cluster.distro).filter(({ pod }) => isMaster && pod.name === "kube-vip");
  const paths = unique([
    ...vipPods.map(({ path }) => path),
    ...going.flatMap((component) =>
      filesToCopy(component).filter((path) => component.name !== "kubelet" || !component.definition.includes(path)),
    ),
    ...(isMaster
      ? cluster.distro.adminKubeconfigs.filter((path) => path in host.files && !matchesAny(path, USER_KUBECONFIGS))
      : []),
  ]).filter((path) => !needed.includes(path));
  const kubeconfig = host.components.kubelet?.flags.kubeconfig;
  const dialsItself =
    isMaster &&
    runsKubelet(node) &&
    !cluster.distro.localBalancer?.(host) &&
    hostOf(kubeconfigAt(host, kubeconfig)?.server ?? "") !== hostOf(cluster.endpoint ?? "");
  const edits: FileEdit[] = [
    ...(kubeconfig && dialsItself
      ? [{ path: kubeconfig, changes: [{ kind: "server", url: `https://${cluster.endpoint}` } as const] }]
      : []),
    ...paths.map(settingAside),
  ];
  const vips = HOST_SERVICES.filter(({ kind, name }) => isMaster && kind === "vip" && host.units[name]?.enabled);
  const disable = present([...vips.map(({ name }) => name), ...going.map(({ unit }) => unit)]);
  const restart = [
    ...going.filter(({ unit }) => !unit).map(serviceOf),
    ...vipPods.map(({ pod }) => ({ name: pod.name })),
  ];
  const purpose = `stop ${listOf([...vips, ...going].map(({ name }) => name))} for good, and set ${paths.length} files aside`;
  return [
    step(cluster, updateHost, { node: node.name, edits, restart, disable, parts: [{ part: "kubelet", purpose }] }),
  ];
}
