import { readYaml } from "./text.ts";

interface Provider {
  readonly name?: unknown;
  readonly apiVersion?: unknown;
  readonly keys?: unknown;
}

function listed<T>(value: unknown): T[] {
  return Array.isArray(value) ? (value.filter(Boolean) as T[]) : [];
}

/** The name of a key is stored with the data, so it counts too. Where a KMS listens, and its timeouts, do not. */
function keysOf(providers: unknown): string[] {
  return listed<Record<string, Provider | null>>(providers)
    .flatMap((provider) => Object.entries(provider))
    .flatMap(([kind, settings]) => {
      if (kind === "identity") return [kind];
      if (kind === "kms") return [JSON.stringify([kind, settings?.apiVersion ?? "v1", settings?.name])];
      return listed<{ name?: unknown; secret?: unknown }>(settings?.keys).map(({ name, secret }) =>
        JSON.stringify([kind, name, secret]),
      );
    });
}

/**
 * What an API server's encryption configuration means: for each resource, the key that writes and the keys that read.
 * It holds those keys. One that encrypts nothing gives "", and one that cannot be understood stands for itself.
 */
export function encryptionMeaning(content: string): string {
  const entries = listed<{ resources?: unknown; providers?: unknown }>(
    readYaml<{ resources?: unknown }>(content)?.resources,
  );
  if (entries.length === 0) return `unknown ${content}`;
  const pairs = entries.flatMap(({ resources, providers }) =>
    listed<string>(resources).map((resource) => ({ resource, keys: keysOf(providers) })),
  );
  const hasWildcard = pairs.some(({ resource }) => String(resource).includes("*"));
  return [...Map.groupBy(pairs, ({ resource }) => resource)]
    .map(([resource, group]) => ({ resource, keys: group.flatMap(({ keys }) => keys) }))
    .filter(({ keys }) => hasWildcard || keys.some((key) => key !== "identity"))
    .map(({ resource, keys }) => JSON.stringify([resource, keys[0], [...new Set(keys)].sort()]))
    .sort()
    .join("\n");
}
