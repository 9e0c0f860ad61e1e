import { type Script, sh } from "../clients/shell.ts";
import type { Connection } from "../clients/ssh.ts";
import { unique } from "../collections.ts";
import { distroNamed, DISTROS } from "../distros/index.ts";
import { commonNameOf, parseCertificate } from "../formats/certificate.ts";
import { type Ledger, LEDGER_FILE, NO_PROGRESS, type Progress, PROGRESS_FILE, readState } from "../formats/ledger.ts";
import { clusterOf, kubeconfigAt, pemOf, readCertificates } from "./certificates.ts";
import { DEFAULT_DATA_DIR, readComponents, straysOf, wantedBy } from "./components.ts";
import type { HostFacts, Probe } from "./facts.ts";
import {
  ChangedWhileRead,
  filesScript,
  HOST_SCRIPT,
  PRELUDE,
  readProbe,
  VERSION_SCRIPT,
  type Wanted,
} from "./probe.ts";

const ROUND_TRIPS = 3;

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
    progress: stateAt<Progress>(host, PROGRESS_FILE) ?? NO_PROGRESS,
  };
  return { ...facts, ...layout.read?.(facts) };
}

/** Reads a host: first the fixed places and `hint`, then the files that those name, then the files that those name. */
async function probeHost(connection: Connection, hint: Partial<Wanted>, first: readonly Script[]): Promise<Probe> {
  let asked: Wanted = { files: [], folders: [], dataDir: DEFAULT_DATA_DIR, ...hint };
  let next = asked;
  let output = "";
  for (let trip = 1; ; trip++) {
    const sentAt = Date.now();
    output += await connection.run(sh`${[PRELUDE, ...(trip === 1 ? first : []), filesScript(next)]}`);
    const probe = readProbe(output, sentAt);
    const wanted = wantedBy(probe, distroNamed(DISTROS.find(({ detect }) => detect(probe))?.name));
    next = {
      files: wanted.files.filter((path) => !asked.files.includes(path) && !(path in probe.files)),
      folders: wanted.folders.filter((path) => !asked.folders.includes(path)),
      dataDir: wanted.dataDir === DEFAULT_DATA_DIR ? asked.dataDir : wanted.dataDir,
    };
    const complete = next.files.length + next.folders.length === 0 && next.dataDir === asked.dataDir;
    if (complete || trip === ROUND_TRIPS) return probe;
    asked = { ...next, files: unique([...asked.files, ...next.files]), folders: [...asked.folders, ...next.folders] };
  }
}

/** The kubelet is slow to tell its version, so it is asked only the first time. */
export async function surveyHost(connection: Connection, hint: Partial<Wanted>, known?: HostFacts): Promise<HostFacts> {
  const read = (): Promise<Probe> => probeHost(connection, hint, known ? [HOST_SCRIPT] : [HOST_SCRIPT, VERSION_SCRIPT]);
  const probe = await read().catch((error: unknown) =>
    error instanceof ChangedWhileRead ? read() : Promise.reject(error as Error),
  );
  return interpretHost(connection.name, { ...probe, kubeletVersion: probe.kubeletVersion ?? known?.kubeletVersion });
}
