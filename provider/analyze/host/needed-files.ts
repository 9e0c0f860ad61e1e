// The files without which a component does not start, and what is wrong with them.
import { certificateBlocksIn, isPrivateKey, keyFits, parseCertificate } from "../../formats/certificate.ts";
import { readKubeconfig } from "../../formats/kubeconfig.ts";
import { isInside } from "../../formats/paths.ts";
import { readYaml } from "../../formats/text.ts";
import type { Component, ComponentName } from "../../model/component.ts";
import { componentsOf, type Host, runsSteadily } from "../../model/host.ts";
import { kubeconfigAt } from "./certificates.ts";
import { isProbed } from "./components.ts";
import { USER_KUBECONFIGS } from "./services.ts";

/** `shared` are the keys that all masters have alike. */
type FileKind = "authority" | "shared" | "settings" | "certificate" | "key" | "kubeconfig";

export interface NeededFile {
  readonly component: ComponentName;
  /** The flag or field that names it. It stands for the same file on every host, whatever its path. */
  readonly setting: string;
  readonly path: string;
  readonly kind: FileKind;
  /** Of a certificate. */
  readonly keyPath?: string;
}

export interface LostFile extends NeededFile {
  /** Completes "The file …". */
  readonly defect: string;
}

/** Stands for the first of the layout's administrators' kubeconfigs. */
export const ADMIN = "admin";
const KUBECONFIG_CERTIFICATE = "client-certificate";

const KEY_OF: Readonly<Record<string, string>> = {
  "tls-cert-file": "tls-private-key-file",
  "etcd-certfile": "etcd-keyfile",
  "kubelet-client-certificate": "kubelet-client-key",
  "proxy-client-cert-file": "proxy-client-key-file",
  "cert-file": "key-file",
  "peer-cert-file": "peer-key-file",
  [KUBECONFIG_CERTIFICATE]: "client-key",
};

function kindOf(setting: string): FileKind | undefined {
  if (setting in KEY_OF) return "certificate";
  if (Object.values(KEY_OF).includes(setting)) return "key";
  if (/ca-?file$|certificate-authority$|^cluster-signing.*cert-file$/.test(setting)) return "authority";
  if (/^(service-account|cluster-signing).*key-file$|encryption-provider-config$/.test(setting)) return "shared";
  if (setting === "kubeconfig" || setting === ADMIN) return "kubeconfig";
  const isSettings =
    /^(config(-file)?|audit-policy-file|(authentication|authorization)-config|admission-control-config-file)$/;
  return isSettings.test(setting) ? "settings" : undefined;
}

interface KubeletSettings {
  readonly tlsCertFile?: unknown;
  readonly tlsPrivateKeyFile?: unknown;
  readonly authentication?: { readonly x509?: { readonly clientCAFile?: unknown } };
}

function settingsOf(host: Host, { name, flags }: Component): Record<string, unknown> {
  const own = name === "kubelet" ? readYaml<KubeletSettings>(host.files[flags.config ?? ""]?.content ?? "") : undefined;
  const kubeconfig = kubeconfigAt(host, flags.kubeconfig);
  return {
    "tls-cert-file": own?.tlsCertFile,
    "tls-private-key-file": own?.tlsPrivateKeyFile,
    "client-ca-file": own?.authentication?.x509?.clientCAFile,
    "certificate-authority": kubeconfig?.authority.pem ? undefined : kubeconfig?.authority.path,
    [KUBECONFIG_CERTIFICATE]: kubeconfig?.certificate.pem ? undefined : kubeconfig?.certificate.path,
    "client-key": kubeconfig?.key.pem ? undefined : kubeconfig?.key.path,
    ...flags,
  };
}

export function neededFiles(host: Host): NeededFile[] {
  const named = componentsOf(host).flatMap((component) => {
    const { name, unit, mounts } = component;
    // What no mount covers may be in the image.
    const isOnHost = (path: unknown): path is string =>
      typeof path === "string" && isProbed(path) && (Boolean(unit) || mounts.some((one) => isInside(path, one.path)));
    const settings = settingsOf(host, component);
    return Object.entries(settings).flatMap(([setting, path]): NeededFile[] => {
      const [kind, key] = [kindOf(setting), settings[KEY_OF[setting] ?? ""]];
      return kind && isOnHost(path)
        ? [{ component: name, setting, path, kind, keyPath: isOnHost(key) ? key : undefined }]
        : [];
    });
  });
  // An operator may have taken it away on purpose, so it counts only while it is there or was at the last `up`.
  const [admin = ""] = host.layout.adminKubeconfigs;
  const isKept = !USER_KUBECONFIGS.includes(admin) && (admin in host.files || admin in (host.lastWorking?.files ?? {}));
  return host.components["kube-apiserver"] && isKept
    ? [...named, { component: "kube-apiserver", setting: ADMIN, path: admin, kind: "kubeconfig" }]
    : named;
}

function pairDefect(certificate: string, key: string | undefined): string | undefined {
  const parsed = parseCertificate(certificateBlocksIn(certificate)[0]);
  if (!parsed) return "holds no certificate that can be read";
  return key !== undefined && isPrivateKey(key) && !keyFits(parsed, key) ? "does not fit its key" : undefined;
}

function kubeconfigDefect(content: string): string | undefined {
  const { authority, certificate, key } = readKubeconfig(content) ?? {};
  if (!authority) return "cannot be read as a kubeconfig";
  if (authority.pem && !parseCertificate(authority.pem)) return "holds no CA that can be read";
  if (key?.pem && !isPrivateKey(key.pem)) return "holds no key that can be read";
  return certificate?.pem ? pairDefect(certificate.pem, key?.pem) : undefined;
}

function contentDefect(host: Host, { kind, setting, keyPath = "" }: NeededFile, content: string): string | undefined {
  if (kind === "kubeconfig") return kubeconfigDefect(content);
  if (kind === "authority" || kind === "certificate") return pairDefect(content, host.files[keyPath]?.content);
  if (kind === "settings" || setting.endsWith("config")) {
    const parsed = readYaml(content);
    return parsed && typeof parsed === "object" ? undefined : "cannot be read as YAML";
  }
  const isPublic = setting === "service-account-key-file" && /-----END [A-Z ]+-----/.test(content);
  return isPublic || isPrivateKey(content) ? undefined : "holds no key that can be read";
}

function defectOf(host: Host, needed: NeededFile): string | undefined {
  const file = host.files[needed.path];
  if (!file) return host.oversized.includes(needed.path) ? undefined : "is missing";
  if (!/[^\s\0]/.test(file.content)) return "is empty";
  // A program that has started on a file and still runs reads it better than we do.
  const hasStarted = (host.startedAt[needed.component] ?? 0) > (file.modifiedAt ?? Infinity);
  const isProven =
    (needed.kind === "settings" || (needed.setting === "kubeconfig" && !readKubeconfig(file.content))) &&
    hasStarted &&
    runsSteadily(host, needed.component);
  return isProven ? undefined : contentDefect(host, needed, file.content);
}

// Every cause asks, and parsing the keys each time would be most of a plan's time.
const judged = new WeakMap<Host, LostFile[]>();

/** A file that several settings name is listed for each. */
export function lostFiles(host: Host): LostFile[] {
  const found =
    judged.get(host) ??
    (host.layout.setsUpHosts ? [] : neededFiles(host)).flatMap((needed) => {
      const defect = defectOf(host, needed);
      return defect ? { ...needed, defect } : [];
    });
  judged.set(host, found);
  return found;
}

export function isLost(host: Host, path: string): boolean {
  return lostFiles(host).some((one) => one.path === path);
}

/** The file that another host has for the same setting, if that one is sound. */
export function counterpart(other: Host, { component, setting }: NeededFile): NeededFile | undefined {
  const same = neededFiles(other).find((one) => one.component === component && one.setting === setting);
  return same && !defectOf(other, same) ? same : undefined;
}
