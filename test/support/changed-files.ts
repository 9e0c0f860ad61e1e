import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import { fingerprint } from "./fingerprint.ts";

/** As `host:path`, each file's mode, owner, link and hash. */
export async function filesOn(hosts: Host[]) {
  const lists = hosts.map(async (host) =>
    Object.entries((await fingerprint(host)).files).map(([path, state]) => [
      `${host.name}:${path}`,
      state.replace(/ \d+\.\d+ /, " "),
    ]),
  );
  return Object.fromEntries((await Promise.all(lists)).flat());
}

export const differing = (before: object, after: object) =>
  Object.keys({ ...before, ...after }).filter((place) => before[place] !== after[place]);

/** As `host:path`, the files that a printed plan names under each node's resources, and where their links lead. */
export async function namedIn(lab: Lab, { output }: { output: string }) {
  const sections = output.matchAll(
    /^ *\d+\. (?:NodeAddress|EtcdMember|ControlPlaneNode|WorkerNode) ([\w.-]+):(.*\n(?: +(?!\d+\. |warning)\S.*\n)*)/gm,
  );
  const places = [...sections].map(async ([, node, text]) => {
    const paths = text.match(/(?<= )\/[\w./@-]*\w/g) ?? [];
    const targets = paths.length > 0 ? await lab.host(node).run(`readlink -m ${paths.join(" ")}`) : "";
    return [...paths, ...targets.split("\n")].map((path) => `${node}:${path}`);
  });
  return (await Promise.all(places)).flat();
}
