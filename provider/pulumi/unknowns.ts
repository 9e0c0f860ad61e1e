import * as pulumi from "@pulumi/pulumi";
import type { ClusterArgs } from "./args.ts";
import { noteShown } from "./workarounds/shown.ts";

const NAMED = 5;

function abridged(items: readonly string[]): string {
  return items.slice(0, NAMED).join(", ") + (items.length > NAMED ? ` and ${items.length - NAMED} more` : "");
}

/** `apply` is skipped for an unknown value, so only the form in which Pulumi would send it tells. */
async function unknownPaths(value: unknown, path: string): Promise<string[]> {
  if (pulumi.Output.isInstance(value) || value instanceof Promise) {
    const sent: unknown = await pulumi.runtime.serializeProperty(path, value);
    return JSON.stringify([sent]).includes(pulumi.runtime.unknownValue) ? [path] : [];
  }
  const parts = typeof value === "object" && value ? Object.entries(value) : [];
  return (await Promise.all(parts.map(([key, part]) => unknownPaths(part, path ? `${path}.${key}` : key)))).flat();
}

/** A setting of the whole cluster belongs to every node. */
async function nodesAwaiting({ nodes, ...settings }: ClusterArgs): Promise<string[]> {
  const isUnknown = async (value: unknown): Promise<boolean> => (await unknownPaths(value, "")).length > 0;
  const names = Object.keys(nodes ?? {});
  const unknown = await Promise.all(names.map((name) => isUnknown(nodes[name])));
  return (await isUnknown(settings)) ? names : names.filter((_, index) => unknown[index]);
}

/** Says why a preview shows no steps, if some arguments come from resources that have yet to be made. */
export async function reportUnknowns(name: string, args: ClusterArgs, cluster: pulumi.Resource): Promise<void> {
  const paths = await unknownPaths(args, "");
  if (paths.length === 0) return;
  const unknown = await nodesAwaiting(args);
  noteShown(name, { unknown });
  const text = [
    `Not known yet: ${abridged(paths)}. So the cluster was not read, and no steps can be shown.`,
    `Once the values are known, \`pulumi up\` may set up ${abridged(unknown)}, with what a join needs of the other nodes.`,
    "It halts if the cluster needs anything else.",
  ];
  await pulumi.log.warn(text.join(" "), cluster);
}
