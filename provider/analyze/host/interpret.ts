import { distroNamed, DISTROS } from "../../distros/index.ts";
import { commonNameOf, parseCertificate } from "../../formats/certificate.ts";
import {
  type Ledger,
  LEDGER_FILE,
  NO_PROGRESS,
  type Progress,
  PROGRESS_FILE,
  readState,
} from "../../formats/ledger.ts";
import type { HostFacts } from "../../model/host.ts";
import type { Probe } from "../../model/probe.ts";
import { clusterOf, kubeconfigAt, pemOf, readCertificates } from "./certificates.ts";
import { readComponents, straysOf } from "./components.ts";
import { sharedByLinks } from "./links.ts";

function stateAt<T extends { version: number }>(host: Probe, path: string): T | undefined {
  const file = host.files[path];
  return file && readState<T>(path, file.content);
}

/** Makes sense of what the probe found. Pure. */
export function interpretHost(name: string, host: Probe): HostFacts {
  const distro = DISTROS.find(({ detect }) => detect(host));
  const layout = distroNamed(distro?.name);
  const usual = readComponents(host, layout);
  const components = layout.components?.(host, usual) ?? usual;
  const kubelet = kubeconfigAt(host, components.kubelet?.flags.kubeconfig);
  const client = kubelet && parseCertificate(pemOf(host, kubelet.certificate));
  const certified = client && /^system:node:(.+)/.exec(commonNameOf(client))?.[1];
  const facts: HostFacts = {
    ...host,
    ...readCertificates(host),
    name,
    distro: distro?.name,
    components,
    strays: straysOf(host, layout, components),
    cluster: clusterOf(host, kubelet ?? kubeconfigAt(host, layout.adminKubeconfigs[0])),
    nodeName: kubelet && (certified ?? components.kubelet?.flags["hostname-override"] ?? host.hostname),
    ledger: stateAt<Ledger>(host, LEDGER_FILE),
    progress: sharedByLinks(stateAt<Progress>(host, PROGRESS_FILE) ?? NO_PROGRESS, host.files),
  };
  return { ...facts, ...layout.read?.(facts) };
}
