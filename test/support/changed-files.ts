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

/** The steps that a printed plan has under a node's resources, each with its details. */
export function stepsIn(plan: string) {
  const step =
    /^ *\d+\. (?:NodeAddress|EtcdMember|ControlPlaneNode|WorkerNode) ([\w.-]+):(.*\n(?: +(?!\d+\. |warning)\S.*\n)*)/gm;
  return [...plan.matchAll(step)].map(([, node, text]) => ({ node, text }));
}

/** As `host:path`, the files that those steps name, and where their links lead. */
export async function namedIn(lab: Lab, { output }: { output: string }) {
  const places = stepsIn(output).map(async ({ node, text }) => {
    const paths = text.match(/(?<= )\/[\w./@-]*\w/g) ?? [];
    const targets = paths.length > 0 ? await lab.host(node).run(`readlink -m ${paths.join(" ")}`) : "";
    return [...paths, ...targets.split("\n")].map((path) => `${node}:${path}`);
  });
  return (await Promise.all(places)).flat();
}
