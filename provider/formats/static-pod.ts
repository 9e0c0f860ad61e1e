import { posix } from "node:path";
import { z } from "zod";
import { remembered } from "../collections.ts";
import { isInside } from "./paths.ts";
import { readYaml } from "./text.ts";

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const list = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const POD = z.object({
  kind: z.literal("Pod"),
  metadata: z.object({ name: text }),
  spec: z.object({
    containers: list(
      z.object({
        image: text.nullish(),
        command: list(text),
        args: list(text),
        env: list(z.object({ name: text, value: text.nullish() })),
        volumeMounts: list(z.object({ name: text, mountPath: z.string(), subPath: text.nullish() })),
      }),
    ),
    volumes: list(
      z.object({ name: text.nullish(), hostPath: z.object({ path: z.string(), type: text.nullish() }).nullish() }),
    ),
  }),
});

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

export const readStaticPod = remembered((content: string): StaticPod | undefined => {
  const pod = POD.safeParse(readYaml(content)).data;
  const container = pod?.spec.containers[0];
  if (!pod || !container) return undefined;
  const { volumes } = pod.spec;
  const hostPaths = container.volumeMounts.flatMap(({ name, mountPath, subPath }) => {
    const source = volumes.find((volume) => volume.name === name)?.hostPath?.path;
    return source ? [[withoutSlash(mountPath), withoutSlash(posix.join(source, subPath ?? ""))] as const] : [];
  });
  return {
    name: pod.metadata.name,
    image: container.image ?? "",
    command: [...container.command, ...container.args],
    environment: Object.fromEntries(container.env.map(({ name, value }) => [name, value ?? ""])),
    hostPaths: Object.fromEntries(hostPaths),
    mounts: volumes.flatMap(({ hostPath }) =>
      hostPath?.path ? [{ path: withoutSlash(hostPath.path), type: hostPath.type ?? "" }] : [],
    ),
  };
});

/** Where the host has what a pod sees at this path. A path that no mount covers is returned as it is. */
export function pathOnHost({ hostPaths }: StaticPod, path: string): string {
  const [nearest] = Object.entries(hostPaths)
    .filter(([mountPath]) => isInside(path, mountPath))
    .sort(([left], [right]) => right.length - left.length);
  return nearest ? nearest[1] + path.slice(nearest[0].length) : path;
}
