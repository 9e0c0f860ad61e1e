import { type Script, sh } from "../clients/shell.ts";
import { type Connection, LoginError } from "../clients/ssh.ts";
import { unique } from "../collections.ts";
import { distroNamed, DISTROS } from "../distros/index.ts";
import { commonNameOf, parseCertificate } from "../formats/certificate.ts";
import { type Ledger, LEDGER_FILE, NO_PROGRESS, type Progress, PROGRESS_FILE, readState } from "../formats/ledger.ts";
import { RepairError } from "../problem.ts";
import { clusterOf, kubeconfigAt, pemOf, readCertificates } from "./certificates.ts";
import { DEFAULT_DATA_DIR, readComponents, straysOf, wantedBy } from "./components.ts";
import type { HostFacts, Probe } from "./facts.ts";
import { sharedByLinks } from "./links.ts";
import { filesScript, HOST_SCRIPT, PRELUDE, readProbe, VERSION_SCRIPT, type Wanted } from "./probe.ts";

// Usual settings take three at most.
const MOST_ROUND_TRIPS = 8;
const ATTEMPTS = 3;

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

/** Reads a host: first the fixed places and `hint`, then the files that those name, then the files that those name. */
async function probeHost(connection: Connection, hint: Partial<Wanted>, first: readonly Script[]): Promise<Probe> {
  let asked: Wanted = { files: [], folders: [], dataDir: DEFAULT_DATA_DIR, ...hint };
  let next = asked;
  let output = "";
  for (let trip = 1; ; trip++) {
    const sentAt = Date.now();
    output += await connection.run(sh`${[PRELUDE, ...(trip === 1 ? first : []), filesScript(next)]}`);
    const probe = readProbe(output, sentAt, next);
    const wanted = wantedBy(probe, distroNamed(DISTROS.find(({ detect }) => detect(probe))?.name));
    next = {
      files: wanted.files.filter((path) => !asked.files.includes(path) && !(path in probe.files)),
      folders: wanted.folders.filter((path) => !asked.folders.includes(path)),
      ...(wanted.dataDir
        ? { dataDir: wanted.dataDir, walDir: wanted.walDir }
        : { dataDir: asked.dataDir, walDir: asked.walDir }),
    };
    const sameFolders = next.dataDir === asked.dataDir && next.walDir === asked.walDir;
    if (sameFolders && next.files.length + next.folders.length === 0) return probe;
    if (trip === MOST_ROUND_TRIPS) throw new RepairError("it could not be read: its files name ever further files.");
    asked = { ...next, files: unique([...asked.files, ...next.files]), folders: [...asked.folders, ...next.folders] };
  }
}

/** The kubelet is slow to tell its version, so it is asked only the first time. */
export async function surveyHost(connection: Connection, hint: Partial<Wanted>, known?: HostFacts): Promise<HostFacts> {
  const read = (attempt: number): Promise<Probe> =>
    probeHost(connection, hint, known ? [HOST_SCRIPT] : [HOST_SCRIPT, VERSION_SCRIPT]).catch((error: unknown) => {
      if (attempt === ATTEMPTS || error instanceof LoginError || connection.isLost) throw error;
      return read(attempt + 1);
    });
  const probe = await read(1);
  return interpretHost(connection.name, { ...probe, kubeletVersion: probe.kubeletVersion ?? known?.kubeletVersion });
}
