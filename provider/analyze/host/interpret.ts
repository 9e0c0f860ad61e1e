import { authorityIn, commonNameOf, parseCertificate, trustedBlocksIn } from "../../formats/certificate.ts";
import { readWorkingHost, WORKING_FILE } from "../../formats/last-working.ts";
import {
  type Ledger,
  LEDGER_FILE,
  NO_PROGRESS,
  type Progress,
  PROGRESS_FILE,
  readState,
} from "../../formats/ledger.ts";
import type { Host } from "../../model/host.ts";
import type { KnownDistros, Layout } from "../../model/layout.ts";
import type { Probe } from "../../model/probe.ts";
import type { Problem } from "../../problem.ts";
import { clusterOf, kubeconfigAt, pemOf, readCertificates } from "./certificates.ts";
import { duplicateManifestsOn, readComponents } from "./components.ts";
import { sharedByLinks } from "./links.ts";

function stateAt<T extends { version: number }>(host: Probe, path: string): T | undefined {
  const file = host.files[path];
  return file && readState<T>(path, file.content);
}

/** A ledger without `clusterKey` names the cluster only by the fingerprint of its CA's certificate. */
function ledgerOn(host: Probe): Ledger | undefined {
  const stored = stateAt<Ledger>(host, LEDGER_FILE);
  if (!stored) return undefined;
  const { clusterKey, ...ledger } = stored;
  const byFingerprint = (): string | undefined =>
    Object.values(host.files)
      .flatMap(({ content }) => trustedBlocksIn(content))
      .map((pem) => (parseCertificate(pem)?.fingerprint256 === ledger.cluster ? authorityIn(pem) : undefined))
      .find(Boolean);
  return { ...ledger, cluster: clusterKey ?? byFingerprint() ?? ledger.cluster };
}

/** Reads a host's files as this layout has them. */
export function interpretAs(layout: Layout, name: string, host: Probe): Host {
  const usual = readComponents(host, layout);
  const components = layout.components?.(host, usual) ?? usual;
  const kubelet = kubeconfigAt(host, components.kubelet?.flags.kubeconfig);
  const rotated = components.kubelet && host.files[layout.kubeletClientPem ?? ""]?.content;
  const client = parseCertificate(kubelet ? pemOf(host, kubelet.certificate) : rotated);
  const clientCa = host.files[components["kube-apiserver"]?.flags["client-ca-file"] ?? ""]?.content;
  const certified = client && /^system:node:(.+)/.exec(commonNameOf(client))?.[1];
  const observed: Host = {
    ...host,
    ...readCertificates(host),
    name,
    layout,
    components,
    duplicateManifests: duplicateManifestsOn(host, layout, components),
    cluster:
      clusterOf(host, kubelet ?? kubeconfigAt(host, layout.adminKubeconfigs[0])) ??
      (layout.setsUpHosts ? undefined : authorityIn(clientCa)),
    nodeName: certified ?? (kubelet && (components.kubelet?.flags["hostname-override"] ?? host.hostname)),
    ledger: ledgerOn(host),
    lastWorking: readWorkingHost(host.files[WORKING_FILE]?.content),
    progress: sharedByLinks(stateAt<Progress>(host, PROGRESS_FILE) ?? NO_PROGRESS, host.files),
  };
  return { ...observed, ...layout.read?.(observed) };
}

/** The files that a distribution is detected by may be the ones that are lost, so a node's ledger names it too. */
export function layoutOf(name: string, host: Probe, { supported }: KnownDistros): Layout | undefined {
  const detected = supported.find(({ detect }) => detect(host));
  const ledger = stateAt<Ledger>(host, LEDGER_FILE);
  const recorded = supported.find((layout) => layout.name === ledger?.distro);
  if (!ledger?.nodes[name]?.roles.length || !recorded) return detected;
  if (!detected) return recorded;
  // A ledger outlasts the reset of its host, so it counts only for its own cluster.
  const isWrapped =
    recorded.wraps === detected.name && interpretAs(detected, name, host).cluster === ledgerOn(host)?.cluster;
  return isWrapped ? recorded : detected;
}

const NO_SUPPORT = "The README lists the distributions that it repairs.";

function unsupportedOn({ markers }: Probe, { unsupported }: KnownDistros): Problem | undefined {
  return unsupported.flatMap(({ name, signs, remedy }) =>
    signs
      .filter((paths) => paths.every((path) => markers.includes(path)))
      .map((paths) => ({
        found: `it was set up by ${name}, which kubemend cannot repair.`,
        remedy:
          remedy ?? `${NO_SUPPORT} This one shows by ${paths.join(" with ")}; if that is only left over, move it away.`,
      })),
  )[0];
}

/** Makes sense of what the probe found. */
export function interpretHost(name: string, host: Probe, distros: KnownDistros): Host {
  const layout = layoutOf(name, host, distros);
  return {
    ...interpretAs(layout ?? distros.fallback, name, host),
    distro: layout?.name,
    unsupported: unsupportedOn(host, distros),
  };
}
