import { posix } from "node:path";
import { isInside } from "./paths.ts";
import { readYaml } from "./text.ts";

interface PodManifest {
  kind?: string;
  metadata?: { name?: string; namespace?: string };
  spec?: {
    containers?: {
      image?: string;
      command?: unknown[];
      args?: unknown[];
      env?: { name?: string; value?: string | number | boolean }[];
      volumeMounts?: { name?: string; mountPath?: string; subPath?: string }[];
    }[];
    volumes?: { name?: string; hostPath?: { path?: string; type?: string } }[];
  };
}

export interface Mount {
  readonly path: string;
  readonly type: string;
}

export interface StaticPod {
  readonly name: string;
  readonly image: string;
  readonly command: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  readonly mounts: readonly Mount[];
  /** By a path in the container, the path on the host that is mounted there. */
  readonly hostPaths: Readonly<Record<string, string>>;
}

const withoutSlash = (path: string): string => path.replace(/(?<=.)\/$/, "");

export function readStaticPod(content: string): StaticPod | undefined {
  const pod = readYaml<PodManifest>(content);
  const container = pod?.spec?.containers?.[0];
  if (pod?.kind !== "Pod" || !pod.metadata?.name || !container) return undefined;
  const hostPaths = (container.volumeMounts ?? []).flatMap(({ name, mountPath, subPath = "" }) => {
    const source = pod.spec?.volumes?.find((volume) => volume.name === name)?.hostPath?.path;
    return source && mountPath ? [[withoutSlash(mountPath), withoutSlash(posix.join(source, subPath))] as const] : [];
  });
  return {
    name: pod.metadata.name,
    image: container.image ?? "",
    command: [...(container.command ?? []), ...(container.args ?? [])].map(String),
    environment: Object.fromEntries((container.env ?? []).map(({ name = "", value = "" }) => [name, String(value)])),
    hostPaths: Object.fromEntries(hostPaths),
    mounts: (pod.spec?.volumes ?? []).flatMap(({ hostPath }) =>
      hostPath?.path ? [{ path: withoutSlash(hostPath.path), type: hostPath.type ?? "" }] : [],
    ),
  };
}

/** Where the host has what a pod sees at this path. A path that no mount covers is returned as it is. */
export function pathOnHost({ hostPaths }: StaticPod, path: string): string {
  const [nearest] = Object.entries(hostPaths)
    .filter(([mountPath]) => isInside(path, mountPath))
    .sort(([left], [right]) => right.length - left.length);
  return nearest ? nearest[1] + path.slice(nearest[0].length) : path;
}
