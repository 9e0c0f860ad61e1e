// The kubelet's file of name servers, which kubeadm and kubeasz choose for each host by whether it runs systemd-resolved.
import { kubeletSetting } from "../../analyze/runtime.ts";
import type { Cloning } from "../../analyze/source-node.ts";
import type { Change } from "../../formats/change.ts";
import { fileWithFlag } from "../../model/host.ts";
import { UPSTREAM_RESOLVERS } from "../../model/software.ts";

const USUAL = "/etc/resolv.conf";

function hasFile({ cluster }: Cloning, name: string, path: string): boolean | undefined {
  return cluster.observed.installed?.[name]?.runtime?.resolvers[path];
}

function siblingsResolver({ sourceNode }: Cloning): string {
  return kubeletSetting(sourceNode, "resolv-conf", "resolvConf") ?? USUAL;
}

/** Without its file no pod starts. With resolved's stub, which is on loopback, the cluster's DNS would ask itself. */
function ownResolver(cloning: Cloning): string | undefined {
  const [ours, theirs] = [cloning.node, cloning.sourceNode].map(({ name }) =>
    hasFile(cloning, name, UPSTREAM_RESOLVERS),
  );
  const path = siblingsResolver(cloning);
  if (path === UPSTREAM_RESOLVERS && ours === false) return USUAL;
  return path === USUAL && ours && theirs === false ? UPSTREAM_RESOLVERS : undefined;
}

export function resolverChanges(cloning: Cloning, path: string): Change[] {
  const { sourceNode } = cloning;
  const value = ownResolver(cloning);
  const flagFile = fileWithFlag(sourceNode, "kubelet", "resolv-conf");
  if (!value || path !== (flagFile ?? sourceNode.components.kubelet?.flags.config)) return [];
  return [flagFile ? { kind: "flag", name: "resolv-conf", value } : { kind: "setting", name: "resolvConf", value }];
}

export function describeResolver(cloning: Cloning): string[] {
  const value = ownResolver(cloning);
  return value ? [`its pods' name servers come from ${value}, not ${siblingsResolver(cloning)}`] : [];
}

/** A file of the owner's own that the newcomer neither has nor gets. */
export function missingResolver(cloning: Cloning): string | undefined {
  const path = siblingsResolver(cloning);
  const isSupplied = ownResolver(cloning) !== undefined || cloning.sourceNode.components.kubelet?.files.includes(path);
  return !isSupplied && hasFile(cloning, cloning.node.name, path) === false ? path : undefined;
}
