import { quotable, readYaml } from "./text.ts";

interface KubeconfigFile {
  "current-context"?: string;
  contexts?: { name: string; context?: { cluster?: string; user?: string } }[];
  clusters?: { name: string; cluster?: Record<string, string | undefined> }[];
  users?: { name: string; user?: Record<string, string | undefined> }[];
}

/** A PEM value that a kubeconfig either embeds or names. */
export interface PemSource {
  readonly pem?: string;
  readonly path?: string;
}

export interface Kubeconfig {
  readonly server: string;
  readonly authority: PemSource;
  readonly certificate: PemSource;
  readonly key: PemSource;
}

function source(section: Record<string, string | undefined> | undefined, key: string): PemSource {
  const data = section?.[`${key}-data`];
  return { pem: data && Buffer.from(data, "base64").toString(), path: section?.[key] };
}

/** Users' own kubeconfigs are read too, and a broken one must not stop a repair. */
function entries<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter(Boolean) : [];
}

/** The current context of a kubeconfig, or nothing if the text is not one. */
export function readKubeconfig(content: string): Kubeconfig | undefined {
  if (!/\bclusters"?:/.test(content)) return undefined;
  const file = readYaml<KubeconfigFile>(content);
  const [clusters, users] = [entries(file?.clusters), entries(file?.users)];
  const context = entries(file?.contexts).find(({ name }) => name === file?.["current-context"])?.context;
  const cluster = (clusters.find(({ name }) => name === context?.cluster) ?? clusters[0])?.cluster;
  const user = (users.find(({ name }) => name === context?.user) ?? users[0])?.user;
  if (!cluster?.server) return undefined;
  return {
    server: cluster.server,
    authority: source(cluster, "certificate-authority"),
    certificate: source(user, "client-certificate"),
    key: source(user, "client-key"),
  };
}

export function setServer(content: string, url: string): string {
  const server = readKubeconfig(content)?.server;
  return content.replace(/(\bserver"?:\s*["']?)([^\s"',}]+)/g, (whole, lead: string, value: string) =>
    value === server ? lead + quotable(url) : whole,
  );
}

/** Replaces a PEM block, whether a file holds it as it is or, like a kubeconfig, in base64. */
export function replacePem(content: string, old: string, next: string): string {
  if (content.includes(old)) return content.replace(old, () => next);
  return content.replace(/(?<=-data"?:\s*["']?)[A-Za-z0-9+/=]{64,}/g, (data) => {
    const pem = Buffer.from(data, "base64").toString();
    return pem.includes(old) ? Buffer.from(pem.replace(old, () => next)).toString("base64") : data;
  });
}
