// Certificates and kubeconfigs that are lost are issued anew, for the holder and the names that they had.

import { dirname } from "node:path";
import { present, uniqueBy } from "../../collections.ts";
import { hostOf, isLoopback, joinHostPort } from "../../formats/address.ts";
import {
  authorityIn,
  certificateBlocksIn,
  holdsKeyOf,
  isPrivateKey,
  usualKeyPaths,
} from "../../formats/certificate.ts";
import { matchesAny } from "../../formats/paths.ts";
import type { Holder } from "../../formats/signing.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { ComponentName } from "../../model/component.ts";
import type { Host, NodeWithHost } from "../../model/host.ts";
import { kubeconfigAt } from "../host/certificates.ts";
import { formerHosts } from "../host/former.ts";
import { ADMIN, counterpart, type LostFile, lostFiles, type NeededFile, neededFiles } from "../host/needed-files.ts";
import { siblingsIn } from "../source-node.ts";
import { canSign } from "./authorities.ts";
import { apiPort } from "./balancers.ts";
import { isClustersOwn } from "./credentials.ts";
import { certificateIn, holderFor, isSignedBy, likeThat, modelsOf, type Subject } from "./holders.ts";
import { accountOf } from "./key-files.ts";

/** One certificate to issue. It holds no secret. */
export interface Issuance extends Holder {
  readonly path: string;
  /** The same as `path` for a kubeconfig, and for a file with both. */
  readonly keyPath: string;
  readonly newKey: boolean;
  readonly authority: string;
  /** Makes `path` a kubeconfig. */
  readonly server?: string;
  readonly owner: string;
}

/** A kubeconfig that only names the file with its certificate and key. */
export interface Pointer {
  readonly path: string;
  readonly server: string;
  readonly authority: string;
  readonly user: string;
  readonly pem: string;
}

export interface Reissue {
  readonly lost: readonly LostFile[];
  readonly issue: readonly Issuance[];
  readonly pointers: readonly Pointer[];
  /** Why it cannot be done. */
  readonly obstacle?: string;
}

const TRUSTS: Readonly<Record<string, string>> = {
  "etcd-certfile": "etcd-cafile",
  "proxy-client-cert-file": "requestheader-client-ca-file",
  "cert-file": "trusted-ca-file",
  "peer-cert-file": "peer-trusted-ca-file",
};

function authorityFor({ cluster, host }: Subject, { component, setting }: NeededFile): string | undefined {
  const flag = component === "kubelet" ? undefined : TRUSTS[setting];
  return flag
    ? authorityIn(host.files[host.components[component]?.flags[flag] ?? ""]?.content)
    : cluster.ledger.cluster;
}

/** Where a kubeconfig leads: to a balancer on loopback if its like do, a controller's to its own API server. */
function serverFor({ cluster, node, host }: Subject, { component, setting }: NeededFile): string {
  const isLocal = (url: string): boolean => isLoopback(hostOf(url));
  const local = [host, ...siblingsIn(cluster)]
    .flatMap((one) => kubeconfigAt(one, one.components[component]?.flags.kubeconfig)?.server ?? [])
    .find(isLocal);
  const own = `https://${joinHostPort(node.address, apiPort(cluster))}`;
  const isMaster = node.roles.includes("control-plane");
  if (setting !== ADMIN && local && (isMaster || cluster.distro.localBalancer?.(host))) return local;
  return cluster.endpoint && (setting === ADMIN || component === "kubelet") ? `https://${cluster.endpoint}` : own;
}

/** A certificate that another CA has signed, where the siblings' are signed by the cluster's. */
function foreignCertificates(subject: Subject): LostFile[] {
  const { host } = subject;
  const suspects = host.certificates.filter(({ authority }) => !authority).map(({ path }) => path);
  const needed = suspects.length > 0 ? neededFiles(host) : [];
  return needed.flatMap((file) => {
    const isLeaf = (file.kind === "certificate" || file.kind === "kubeconfig") && suspects.includes(file.path);
    const authority = isLeaf ? authorityFor(subject, file) : undefined;
    // A kubelet's or a controller's serving certificate may well be another CA's.
    const isVerified = file.setting !== "tls-cert-file" || file.component === "kube-apiserver";
    const isChain = certificateBlocksIn(host.files[file.path]?.content ?? "").length > 1;
    if (!authority || !isVerified || isChain || isSignedBy(subject, certificateIn(host, file.path), authority))
      return [];
    const others = modelsOf(subject).filter((other) => other !== host);
    const usual = present(
      others.map((other) =>
        certificateIn(other, other.name === host.name ? file.path : counterpart(other, file)?.path),
      ),
    );
    const differs = usual.length > 0 && usual.every((one) => isSignedBy(subject, one, authority));
    return differs ? { ...file, defect: "is signed by another CA than the cluster's" } : [];
  });
}

/** The certificates that no flag names, such as etcd's for health checks, from a folder that was lost whole. */
function companionsOf(subject: Subject, issued: readonly Issuance[]): Issuance[] {
  const { cluster, node, host } = subject;
  const folders = (host.putBack ?? []).filter(({ defect }) => defect === "is missing").map(({ path }) => dirname(path));
  const { personalFiles } = cluster.distro;
  const all = modelsOf(subject).flatMap((other) =>
    other.certificates.flatMap((one): Issuance[] => {
      const own = (path: string): string | undefined =>
        matchesAny(path, personalFiles?.("*") ?? [])
          ? personalFiles?.(node.name)[personalFiles(other.name).indexOf(path)]
          : path;
      const [path, keyPath] = [
        own(one.path),
        own(one.keyPath ?? usualKeyPaths(one.path)[one.path.endsWith(".pem") ? 1 : 0] ?? ""),
      ];
      const isDue =
        path && !(path in host.files) && folders.includes(dirname(path)) && !issued.some((done) => done.path === path);
      const holder = isDue && isClustersOwn(other, one) ? likeThat(subject, other, one.path) : undefined;
      return holder && path && keyPath && one.authority && canSign(cluster, one.authority)
        ? [
            {
              ...holder,
              path,
              keyPath,
              newKey: !isPrivateKey(host.files[keyPath]?.content ?? ""),
              authority: one.authority,
              owner: "0:0",
            },
          ]
        : [];
    }),
  );
  return uniqueBy(all, ({ path }) => path);
}

function reissueOf(subject: Subject, uses: readonly NeededFile[], lost: readonly LostFile[]): Reissue {
  const { cluster, node, host } = subject;
  const [first] = uses;
  const authority = first && authorityFor(subject, first);
  const no = (obstacle: string): Reissue => ({ lost, issue: [], pointers: [], obstacle });
  if (!first || !authority) return no("the CA that would sign it is not known");
  const { path, kind, component, keyPath = path } = first;
  const server = kind === "kubeconfig" ? serverFor(subject, first) : undefined;
  const pem = server && component === "kubelet" ? cluster.distro.kubeletClientPem : undefined;
  const pointers = server && pem ? [{ path, server, authority, pem, user: `system:node:${node.name}` }] : [];
  const rotated = host.files[pem ?? ""]?.content ?? "";
  if (holdsKeyOf(rotated, rotated)) return { lost, issue: [], pointers };
  if (!canSign(cluster, authority)) return no("the key of its CA is on no host that answers");
  const newKey = keyPath === path || !isPrivateKey(host.files[keyPath]?.content ?? "");
  if (newKey && neededFiles(host).some((one) => one.path === keyPath && one.kind === "shared"))
    return no("its key signs service accounts' tokens too");
  const reader = host.components[component];
  const owner = (reader && accountOf(host, reader)) ?? "0:0";
  const place = pem ? { path: pem, keyPath: pem } : { path, keyPath, server };
  return { lost, pointers, issue: [{ ...holderFor(subject, uses, authority), ...place, newKey, authority, owner }] };
}

/** What it takes to make up for the certificates, keys and kubeconfigs among the lost files of these components. */
export function reissues(cluster: ClusterState, target: NodeWithHost, components: readonly ComponentName[]): Reissue[] {
  const subject = { cluster, ...target };
  const lost = [...lostFiles(target.host), ...foreignCertificates(subject)].filter(({ component }) =>
    components.includes(component),
  );
  const leaves =
    lost.length > 0
      ? neededFiles(target.host).filter(({ kind }) => kind === "certificate" || kind === "kubeconfig")
      : [];
  const all = [...Map.groupBy(leaves, ({ path }) => path).values()].flatMap((uses) => {
    const own = lost.filter(({ path }) => uses.some((use) => use.path === path || use.keyPath === path));
    return own.length > 0 ? reissueOf(subject, uses, own) : [];
  });
  const issue =
    all.length > 0
      ? companionsOf(
          subject,
          all.flatMap((one) => one.issue),
        )
      : [];
  return issue.length > 0 ? [...all, { lost: [], issue, pointers: [] }] : all;
}

/** A flag that names another file than it did at the last `up`, or than the siblings' do, is mistyped: no file is lost. */
export function isMistyped(cluster: ClusterState, host: Host, path: string): boolean {
  const lost = lostFiles(host).find((one) => one.path === path && one.defect === "is missing");
  if (!lost) return false;
  const [former] = formerHosts(cluster.observed, cluster.recorded, host);
  const models = former ? [former.host] : siblingsIn(cluster).filter((one) => one !== host);
  const usual = models
    .flatMap(neededFiles)
    .filter(({ component, setting }) => component === lost.component && setting === lost.setting);
  return usual.length > 0 && usual.every((one) => one.path !== path && one.path in host.files);
}
