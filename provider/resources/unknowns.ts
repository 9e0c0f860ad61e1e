import * as pulumi from "@pulumi/pulumi";

const NAMED = 5;

/** `apply` is skipped for an unknown value, so only the form in which Pulumi would send it tells. */
async function unknownPaths(value: unknown, path: string): Promise<string[]> {
  if (pulumi.Output.isInstance(value) || value instanceof Promise) {
    const sent: unknown = await pulumi.runtime.serializeProperty(path, value);
    return JSON.stringify([sent]).includes(pulumi.runtime.unknownValue) ? [path] : [];
  }
  const parts = typeof value === "object" && value ? Object.entries(value) : [];
  return (await Promise.all(parts.map(([key, part]) => unknownPaths(part, path ? `${path}.${key}` : key)))).flat();
}

/** Says why a preview shows no steps, if some arguments come from resources that have yet to be made. */
export async function reportUnknowns(args: object, cluster: pulumi.Resource): Promise<void> {
  const paths = await unknownPaths(args, "");
  if (paths.length === 0) return;
  const more = paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "";
  const text = [
    `Not known yet: ${paths.slice(0, NAMED).join(", ")}${more}. So the cluster was not read, and no steps can be shown.`,
    "`pulumi up` plans once the values are known, and carries that out without asking again.",
  ];
  await pulumi.log.warn(text.join(" "), cluster);
}
