import { wantedBy } from "../analyze/host/components.ts";
import { interpretHost, layoutOf } from "../analyze/host/interpret.ts";
import { LoginError } from "../clients/ssh-dialling.ts";
import type { Connection } from "../clients/ssh.ts";
import { unique } from "../collections.ts";
import { type Script, sh } from "../formats/shell.ts";
import { DEFAULT_DATA_DIR, type Host } from "../model/host.ts";
import type { KnownDistros } from "../model/layout.ts";
import type { Probe, Wanted } from "../model/probe.ts";
import { RepairError } from "../problem.ts";
import { filesScript, hostScript, prelude, readProbe, SOFTWARE_SCRIPT } from "./probe.ts";

// Usual settings take three at most.
const MOST_ROUND_TRIPS = 8;
const ATTEMPTS = 3;

/** Reads a host: first the fixed places and `hint`, then the files that those name, then the files that those name. */
async function probeHost(
  connection: Connection,
  distros: KnownDistros,
  hint: Partial<Wanted>,
  first: readonly Script[],
): Promise<Probe> {
  let asked: Wanted = { files: [], folders: [], dataDir: DEFAULT_DATA_DIR, ...hint };
  let next = asked;
  let output = "";
  for (let trip = 1; ; trip++) {
    const sentAt = Date.now();
    output += await connection.run(sh`${[prelude(distros), ...(trip === 1 ? first : []), filesScript(next)]}`);
    const probe = readProbe(output, sentAt, next);
    const wanted = wantedBy(probe, layoutOf(connection.name, probe, distros) ?? distros.fallback);
    next = {
      files: wanted.files.filter((path) => !asked.files.includes(path) && !(path in probe.files)),
      names: wanted.names?.filter((name) => !(name in (probe.lookups ?? {}))),
      folders: wanted.folders.filter((path) => !asked.folders.includes(path)),
      ...(wanted.dataDir
        ? { dataDir: wanted.dataDir, walDir: wanted.walDir }
        : { dataDir: asked.dataDir, walDir: asked.walDir }),
    };
    const sameFolders = next.dataDir === asked.dataDir && next.walDir === asked.walDir;
    if (sameFolders && next.files.length + next.folders.length + (next.names?.length ?? 0) === 0) return probe;
    if (trip === MOST_ROUND_TRIPS) throw new RepairError("it could not be read: its files name ever further files.");
    asked = { ...next, files: unique([...asked.files, ...next.files]), folders: [...asked.folders, ...next.folders] };
  }
}

/** The kubelet's version and the runtime's images are slow to get, so they are asked for only the first time. */
export async function observeHost(
  connection: Connection,
  distros: KnownDistros,
  hint: Partial<Wanted>,
  known?: Host,
): Promise<Host> {
  const read = (attempt: number): Promise<Probe> =>
    probeHost(connection, distros, hint, [hostScript(distros), ...(known ? [] : [SOFTWARE_SCRIPT])]).catch(
      (error: unknown) => {
        if (attempt === ATTEMPTS || error instanceof LoginError || connection.isLost) throw error;
        return read(attempt + 1);
      },
    );
  const probe = await read(1);
  return interpretHost(
    connection.name,
    known ? { ...probe, kubeletVersion: known.kubeletVersion, images: known.images } : probe,
    distros,
  );
}
