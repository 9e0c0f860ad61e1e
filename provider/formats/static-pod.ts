import { readYaml } from "./text.ts";

interface PodManifest {
  kind?: string;
  metadata?: { name?: string; namespace?: string };
  spec?: {
    containers?: { image?: string; command?: unknown[]; args?: unknown[] }[];
    volumes?: { hostPath?: { path?: string; type?: string } }[];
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
  readonly mounts: readonly Mount[];
}

export function readStaticPod(content: string): StaticPod | undefined {
  const pod = readYaml<PodManifest>(content);
  const container = pod?.spec?.containers?.[0];
  if (pod?.kind !== "Pod" || !pod.metadata?.name || !container) return undefined;
  return {
    name: pod.metadata.name,
    image: container.image ?? "",
    command: [...(container.command ?? []), ...(container.args ?? [])].map(String),
    mounts: (pod.spec?.volumes ?? []).flatMap(({ hostPath }) =>
      hostPath?.path ? [{ path: hostPath.path.replace(/(?<=.)\/$/, ""), type: hostPath.type ?? "" }] : [],
    ),
  };
}
