import { dirname } from "node:path";
import { present, unique } from "../../collections.ts";
import { hostServiceOf } from "../../distros/host-services.ts";
import { hostOf, mapAddresses, withHost } from "../../formats/address.ts";
import { applyTextChanges, type Change } from "../../formats/change.ts";
import { parseFlags } from "../../formats/flags.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { followNames, followUrls, rosterChange } from "../../formats/roster.ts";
import { type Component, type ComponentName } from "../../survey/facts.ts";
import { fileWithFlag } from "../situation/evidence.ts";
import { openTurnover } from "../situation/situation.ts";
import type { FileEdit } from "../step.ts";
import { changesFor, effective, type FileContext, wantedNames } from "./file-changes.ts";
import { type Cloning, memberIdentity } from "./template.ts";

/** Flags that describe the sibling itself, not the cluster. */
const PERSONAL_FLAGS = ["node-labels", "register-with-taints", "provider-id", "force-new-cluster"];

function siblingContext({ situation, template, sibling }: Cloning, path: string): FileContext {
  return { situation, node: sibling, host: template, path, rosters: false };
}

function freshCertificate(cloning: Cloning, path: string): Change[] {
  const { situation, node, host, template, sibling } = cloning;
  const certificate = template.certificates.find((one) => one.path === path);
  if (!certificate?.keyPath) return [];
  const { authority = "", keyPath } = certificate;
  const own = new Map([
    [template.hostname, host.hostname],
    [template.name, node.name],
    [sibling.address, node.address],
  ]);
  const old = wantedNames(siblingContext(cloning, path), certificate);
  const endpoint = hostOf(situation.endpoint ?? "");
  const turnover = openTurnover(situation);
  // A certificate that lists several machines gains the newcomer; one that is the sibling's own changes hands.
  const others = [...turnover.roster, ...turnover.left].filter(
    ({ address }) => address !== sibling.address && address !== endpoint,
  );
  const shared = old.some((name) => others.some(({ address }) => address === name));
  const role = path === template.components["kube-apiserver"]?.flags["tls-cert-file"] ? "control-plane" : "etcd";
  const kept = shared
    ? followNames(old, role, turnover, endpoint)
    : old.filter((name) => !own.has(name) || name === endpoint);
  const names = unique([...kept, ...present(old.map((name) => own.get(name)))]);
  const commonName = certificate.commonName.replace(/^(system:node:)?(.*)$/, (whole, prefix = "", name: string) =>
    name === template.name || name === template.hostname ? `${prefix}${node.name}` : whole,
  );
  const isPersonal = commonName !== certificate.commonName || names.some((name) => !old.includes(name));
  // Without its CA's key, a client certificate that names nobody can be shared as it is.
  if (!isPersonal && !situation.facts.keyHolders[authority]?.length) return [];
  const signsTokens = Object.values(template.components).some(({ flags }) =>
    Object.entries(flags).some(([name, value]) => name.startsWith("service-account") && value === keyPath),
  );
  return [{ kind: "sign", authority, names, commonName, newKeyAt: signsTokens ? undefined : keyPath }];
}

function personalChanges(cloning: Cloning, path: string, content: string): Change[] {
  const { situation, node, host, template, sibling } = cloning;
  const { distro, endpoint = "" } = situation;
  const server = readKubeconfig(content)?.server;
  if (server) {
    const local =
      hostOf(server) === sibling.address &&
      node.roles.includes("control-plane") &&
      !distro.adminKubeconfigs.includes(path);
    const url = local ? withHost(server, node.address) : `https://${endpoint}`;
    return local || hostOf(server) === sibling.address || !node.roles.includes("control-plane")
      ? [{ kind: "server", url }]
      : [];
  }
  const turnover = openTurnover(situation);
  if (hostServiceOf(path)?.kind === "balancer") return [];
  const swap = { [sibling.address]: node.address };
  if (hostServiceOf(path)?.kind === "vip") {
    const masters = turnover.roster.filter(({ role, name }) => role === "control-plane" && name !== node.name);
    const { keep, drop } = rosterChange("control-plane", turnover);
    const device = host.interfaces.find(({ address }) => address === node.address)?.device ?? "";
    return [
      { kind: "addresses", map: { ...swap, [node.address]: sibling.address } },
      { kind: "vrrp-peers", roster: { keep, drop, add: masters } },
      { kind: "vrrp-backup", device },
    ];
  }
  const definitions = Object.values(template.components).flatMap((component) => component.definition);
  if (!definitions.includes(path)) return [{ kind: "addresses", map: swap }];
  const holds = (name: ComponentName, flag: string, fallback?: string): boolean =>
    path === (fileWithFlag(template, name, flag) ?? fallback);
  const flag = (name: string, value: string): Change => ({ kind: "flag", name, value });
  const etcdServers = parseFlags(content.split(/[\s"'\\]+/))["etcd-servers"]?.split(",") ?? [];
  const override = holds(
    "kubelet",
    "hostname-override",
    host.hostname === node.name ? undefined : distro.kubeletFlagFile,
  );
  return [
    { kind: "addresses", map: swap },
    ...PERSONAL_FLAGS.map((name): Change => ({ kind: "flag", name })),
    ...(holds("kubelet", "node-ip", distro.kubeletFlagFile) ? [flag("node-ip", node.address)] : []),
    ...(override ? [flag("hostname-override", node.name)] : []),
    ...(holds("etcd", "name") ? [flag("name", memberIdentity(cloning).name)] : []),
    ...(holds("kube-apiserver", "etcd-servers") ? [flag("etcd-servers", etcdServersFor(cloning, etcdServers))] : []),
  ];
}

function etcdServersFor({ situation, node, sibling }: Cloning, urls: readonly string[]): string {
  const turnover = openTurnover(situation);
  const onlyItsOwn = urls.length === 1 && hostOf(urls[0] ?? "") === sibling.address && node.roles.includes("etcd");
  return onlyItsOwn
    ? mapAddresses(urls.join(), { [sibling.address]: node.address })
    : followUrls(urls, turnover).join();
}

/** A sibling's file as the newcomer needs it: first what the sibling itself has yet to follow, then its new owner. */
export function cloneFile(cloning: Cloning, path: string): FileEdit {
  const original = cloning.template.files[path]?.content ?? "";
  if (original.includes("\0")) return { path, changes: [] };
  const context = { ...siblingContext(cloning, path), rosters: hostServiceOf(path)?.kind === "balancer" };
  const pending = changesFor(context).filter(({ kind }) => kind !== "sign");
  const personal = personalChanges(cloning, path, applyTextChanges(original, pending));
  return { path, changes: [...effective(original, [...pending, ...personal]), ...freshCertificate(cloning, path)] };
}

/** A component's files, but for those that a package brings and the sibling's bootstrap credentials. */
export function filesToCopy(component: Component): string[] {
  return component.files.filter(
    (path) => !/^(\/usr)?\/lib\//.test(path) && path !== component.flags["bootstrap-kubeconfig"],
  );
}

/** What a component's mounts need to exist before it starts, though there is nothing in them to copy. */
export function mountPoints(
  components: readonly Component[],
  copied: readonly string[],
): { folders: string[]; emptyFiles: string[] } {
  const mounts = components.flatMap((component) => component.mounts).filter(({ path }) => !copied.includes(path));
  const emptyFiles = mounts.filter(({ type }) => type === "File").map(({ path }) => path);
  const folders = mounts.filter(({ type }) => type === "Directory").map(({ path }) => path);
  return { emptyFiles, folders: unique([...folders, ...emptyFiles.map(dirname)]) };
}
