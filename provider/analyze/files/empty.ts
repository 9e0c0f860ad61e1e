import { present, unique } from "../../collections.ts";
import type { ComponentName } from "../../model/component.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import { type Layout, manifestPaths } from "../../model/layout.ts";
import { listOf } from "../../problem.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { adminKubeconfigsOn } from "./credentials.ts";

/** The flags that name keys, certificates, and the settings without which a component does not start. */
const NEEDED_FLAG =
  /(cert|key|ca)-?file$|-client-(certificate|key)$|^(kubeconfig|config|config-file|encryption-provider-config)$/;

/** After a crash, a file may have its length and hold only zeros. */
function emptyAmong(host: Host, paths: readonly string[]): string[] {
  return unique(paths).filter((path) => path in host.files && !/[^\s\0]/.test(host.files[path]?.content ?? ""));
}

export function emptyComponentFiles(host: Host): string[] {
  const named = componentsOf(host).flatMap(({ flags }) =>
    Object.entries(flags).flatMap(([name, path]) => (NEEDED_FLAG.test(name) ? path : [])),
  );
  const inTurn = named.flatMap((path) => {
    const { authority, certificate, key } = kubeconfigAt(host, path) ?? {};
    return present([authority?.path, certificate?.path, key?.path]);
  });
  // A kubelet's settings name the rest.
  const pems = host.components.kubelet?.files.filter((path) => /\.(crt|key|pem)$/.test(path)) ?? [];
  return emptyAmong(host, [...named, ...inTurn, ...pems]);
}

/** The empty files that no repair depends on, but that the cluster is not whole without. */
export function emptyFilesOn(host: Host, layout: Layout): string[] {
  const balancers = Object.keys(host.files).filter((path) => {
    const name = /^\/etc\/(haproxy|keepalived|kube-lb|l4lb)\/(?:conf\/)?\1\.(cfg|conf)$/.exec(path)?.[1];
    return name ? host.units[name]?.active : path === "/etc/kubekey/haproxy/haproxy.cfg";
  });
  const pods = manifestPaths(layout);
  return emptyAmong(host, [
    ...(host.components["kube-apiserver"] ? adminKubeconfigsOn(host) : []),
    ...balancers,
    ...pods,
  ]);
}

export function describeEmpty(paths: readonly string[]): string {
  return `${listOf(paths)} ${paths.length === 1 ? "is" : "are"} empty.`;
}

/** For a component that is not set up since its manifest is there, but is no manifest. Starts with a space, or is empty. */
export function describeUnreadable(host: Host, names: readonly ComponentName[]): string {
  const paths = names
    .map((name) => `${host.layout.manifests}/${name}.yaml`)
    .filter((path) => /[^\s\0]/.test(host.files[path]?.content ?? ""));
  return paths.length > 0 ? ` ${listOf(paths)} cannot be read as a pod manifest.` : "";
}
