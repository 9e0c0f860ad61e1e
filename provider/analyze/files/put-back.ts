// A lost file that has an exact copy somewhere is put back on paper first. The rest of the plan then sees a whole host.
import { present, uniqueBy } from "../../collections.ts";
import { addressesIn } from "../../formats/address.ts";
import { holdsKey, holdsKeyOf, usualKeyPaths } from "../../formats/certificate.ts";
import { readStaticPod } from "../../formats/static-pod.ts";
import { componentsOf, type Host, type PutBack } from "../../model/host.ts";
import { manifestPaths } from "../../model/layout.ts";
import type { Observed } from "../../model/observed.ts";
import type { HostFile } from "../../model/probe.ts";
import { listOf } from "../../problem.ts";
import { isControlPlaneOrEtcd, type NodeSpec, type Spec } from "../../spec/spec.ts";
import { type FormerHost, formerHosts } from "../host/former.ts";
import { interpretAs } from "../host/interpret.ts";
import { counterpart, type LostFile, lostFiles, type NeededFile } from "../host/needed-files.ts";
import { checkIdentities } from "../identity.ts";
import { newestLedger } from "../ledger.ts";
import { missingComponents } from "../nodes.ts";
import { asMereWorker } from "../workers.ts";
import { accessLike } from "./key-files.ts";

interface Found extends PutBack {
  readonly file: HostFile;
}

interface Sources {
  readonly node: NodeSpec;
  readonly formers: readonly FormerHost[];
  /** The other masters and etcd hosts. */
  readonly siblings: readonly Host[];
}

/** The addresses that stand for a host, now or in its settings. */
function ownAddresses({ interfaces, components }: Host): string[] {
  const flags = [
    components["kube-apiserver"]?.flags["advertise-address"],
    components.etcd?.flags["initial-advertise-peer-urls"],
  ];
  return [...interfaces.map(({ address }) => address), ...addressesIn(flags.join(" "))];
}

function fromFormer({ formers }: Sources, path: string, anyAge: boolean): Pick<Found, "file" | "source"> | undefined {
  return present(
    formers.map(({ host, label, isCurrent }) => {
      const file = host.files[path];
      return file && (isCurrent || anyAge) && /[^\s\0]/.test(file.content) ? { file, source: label } : undefined;
    }),
  )[0];
}

/** What more than half of the siblings have at the same path for the same setting, if it says nothing of its own host. */
function fromSiblings({ node, siblings }: Sources, lost: NeededFile): Pick<Found, "file" | "source"> | undefined {
  const offers = siblings.flatMap((host) => {
    const file = counterpart(host, lost)?.path === lost.path ? host.files[lost.path] : undefined;
    return file ? { host, file } : [];
  });
  const [agreeing = []] = [...Map.groupBy(offers, ({ file }) => file.hash).values()].sort(
    (a, b) => b.length - a.length,
  );
  const [first] = agreeing;
  if (!first || agreeing.length * 2 <= offers.length) return undefined;
  const { host, file } = first;
  const isPersonal = addressesIn(file.content).some((address) => ownAddresses(host).includes(address));
  // A worker can name any path in its settings.
  const isWithheld = holdsKey(file.content) && !isControlPlaneOrEtcd(node);
  if (isPersonal || isWithheld) return undefined;
  return {
    file: { ...file, ...accessLike(host, lost.path, file) },
    source: listOf(agreeing.map((one) => one.host.name)),
  };
}

function copyOfLost(host: Host, sources: Sources, lost: LostFile): Found[] {
  const { kind, path, component, defect } = lost;
  if (kind === "certificate" || kind === "key") return [];
  // A key may have been replaced since a backup. The notes of a later `up` tell.
  const noted = host.lastWorking?.files[path]?.hash;
  const isLast = (found: Pick<Found, "file"> | undefined): boolean => !noted || found?.file.hash === noted;
  const own =
    kind === "kubeconfig"
      ? fromFormer(
          { ...sources, formers: sources.formers.filter((one) => !holdsKey(one.host.files[path]?.content ?? "")) },
          path,
          false,
        )
      : fromFormer(sources, path, kind !== "settings");
  const shared = kind === "kubeconfig" ? undefined : fromSiblings(sources, lost);
  const isOwn = component === "kubelet" && kind !== "authority";
  const found = isOwn ? (own ?? shared) : (shared ?? (kind !== "shared" || isLast(own) ? own : undefined));
  return found ? [{ ...found, path, component, defect }] : [];
}

/** A CA's key that no flag names comes back with its certificate, to a host that had both. */
function keysBeside(host: Host, sources: Sources, authority: Found): Found[] {
  const { siblings, node } = sources;
  const isFor = authority.component === "etcd" ? "etcd" : "control-plane";
  if (!node.roles.includes(isFor) || authority.component === "kubelet" || authority.defect !== "is missing") return [];
  return usualKeyPaths(authority.path).flatMap((path) => {
    const peers = siblings.filter(({ components }) => components[authority.component]);
    const [first] = peers;
    const shared = first?.files[path];
    const found =
      shared && peers.every(({ files }) => files[path]?.hash === shared.hash)
        ? { file: { ...shared, ...accessLike(first, path, shared) }, source: listOf(peers.map(({ name }) => name)) }
        : fromFormer(sources, path, true);
    const fits = found && holdsKeyOf(found.file.content, authority.file.content);
    return fits && !(path in host.files) ? { ...authority, ...found, path } : [];
  });
}

/** Manifests and units come from a sibling where there is one, since that has every later change. */
function definitionsOf(host: Host, sources: Sources): Found[] {
  const { node, formers, siblings } = sources;
  const former = formers.find(({ isCurrent }) => isCurrent);
  if (!former) return [];
  const missing = [
    ...missingComponents(node, host),
    ...(node.roles.includes("etcd") && host.etcdData && !host.components.etcd ? (["etcd"] as const) : []),
  ];
  const alone = missing.filter((name) => name !== "kubelet" && !siblings.some(({ components }) => components[name]));
  const { kubeletFlagFile = "" } = host.layout;
  const paths = [
    ...alone.flatMap((component) =>
      (former.host.components[component]?.definition ?? []).map((path) => ({ component, path })),
    ),
    ...(host.components.kubelet ? [{ component: "kubelet" as const, path: kubeletFlagFile }] : []),
  ];
  return paths.flatMap(({ component, path }) => {
    const [now, file] = [host.files[path]?.content, former.host.files[path]];
    const isBroken = manifestPaths(host.layout).includes(path) && !readStaticPod(now ?? "");
    const defect =
      now === undefined
        ? "is missing"
        : !/[^\s\0]/.test(now)
          ? "is empty"
          : isBroken && "cannot be read as a pod manifest";
    return file && defect && file.content !== now ? { component, path, defect, file, source: former.label } : [];
  });
}

/** One file may name the next: a manifest its kubeconfig, and that its CA. */
function mended(host: Host, sources: Sources): Host {
  const copies = lostFiles(host).flatMap((lost) => copyOfLost(host, sources, lost));
  const found = uniqueBy(
    [...definitionsOf(host, sources), ...copies, ...copies.flatMap((one) => keysBeside(host, sources, one))],
    ({ path }) => path,
  ).filter(({ path }) => !host.putBack?.some((one) => one.path === path));
  if (found.length === 0) return host;
  const files = found.map(({ path, file }) => [path, { ...file, inode: undefined, modifiedAt: undefined }] as const);
  const known = Object.entries(sources.formers[0]?.host.units ?? {}).filter(([, unit]) =>
    found.some(({ path }) => unit.files[0] === path),
  );
  const next = interpretAs(host.layout, host.name, {
    ...host,
    files: { ...host.files, ...Object.fromEntries(files) },
    units: { ...Object.fromEntries(known.map(([name, unit]) => [name, { ...unit, active: false }])), ...host.units },
  });
  const progress = Object.entries(host.progress.files).filter(([path]) => !found.some((one) => one.path === path));
  const putBack = [
    ...(host.putBack ?? []),
    ...found.map(({ path, component, defect, source }) => ({ path, component, defect, source })),
  ];
  return mended({ ...next, putBack, progress: { ...host.progress, files: Object.fromEntries(progress) } }, sources);
}

export function withFilesPutBack(spec: Spec, observed: Observed): Observed {
  if (observed.distro.setsUpHosts) return observed;
  const { hosts } = checkIdentities(spec, observed).observed;
  const ledger = newestLedger(spec, hosts);
  const cores = present(spec.nodes.filter(isControlPlaneOrEtcd).map(({ name }) => hosts[name]));
  const changed = spec.nodes.flatMap((node) => {
    const host = hosts[node.name];
    // A host with nothing left was reset or reinstalled, and joins anew.
    if (!host || node.roles.length === 0 || componentsOf(host).length === 0) return [];
    const siblings = cores.filter((one) => one !== host);
    const next = mended(host, { node, siblings, formers: formerHosts(observed, ledger, host) });
    return next === host
      ? []
      : [
          [
            node.name,
            isControlPlaneOrEtcd(node) || host.components["kube-apiserver"] ? next : asMereWorker(next),
          ] as const,
        ];
  });
  return changed.length > 0 ? { ...observed, hosts: { ...observed.hosts, ...Object.fromEntries(changed) } } : observed;
}
