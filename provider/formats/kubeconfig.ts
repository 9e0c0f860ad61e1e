import { isMap, isScalar, isSeq, parseAllDocuments, stringify } from "yaml";
import { hostOf } from "./address.ts";
import { editText, fromUtf8, quotable, readYaml } from "./text.ts";
import { pairOf, setScalar } from "./yaml-source.ts";

type Section = Readonly<Record<string, unknown>> | undefined;

interface KubeconfigFile {
  "current-context"?: string;
  contexts?: { name: string; context?: { cluster?: string; user?: string } }[];
  clusters?: { name: string; cluster?: Section }[];
  users?: { name: string; user?: Section }[];
}

/** A PEM value that a kubeconfig either embeds or names. */
export interface PemSource {
  readonly pem?: string;
  readonly path?: string;
}

/** One entry under `clusters`. */
export interface ClusterEntry {
  readonly name: string;
  readonly server: string;
  readonly authority: PemSource;
}

export interface Kubeconfig extends ClusterEntry {
  readonly certificate: PemSource;
  readonly key: PemSource;
}

/** Nothing if a value is not text, as in a template that was never filled in. */
function source(section: Section, key: string): PemSource | undefined {
  const [data, path] = [section?.[`${key}-data`] ?? "", section?.[key] ?? ""];
  if (typeof data !== "string" || typeof path !== "string") return undefined;
  return { pem: data ? Buffer.from(data, "base64").toString() : undefined, path: path || undefined };
}

/** Users' own kubeconfigs are read too, and a broken one must not stop a repair. */
function entries<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter(Boolean) : [];
}

function fileOf(content: string): KubeconfigFile | undefined {
  return /\bclusters"?:/.test(content) ? readYaml<KubeconfigFile>(content) : undefined;
}

function clusterEntry({ name, cluster }: { name: string; cluster?: Section }): ClusterEntry | undefined {
  const [server, authority] = [cluster?.server, source(cluster, "certificate-authority")];
  return server && typeof server === "string" && authority ? { name: String(name), server, authority } : undefined;
}

/** Every cluster that a kubeconfig knows, whichever is current. */
export function readClusters(content: string): ClusterEntry[] {
  return entries(fileOf(content)?.clusters).flatMap((entry) => clusterEntry(entry) ?? []);
}

/** The current context of a kubeconfig, or nothing if the text is not one. */
export function readKubeconfig(content: string): Kubeconfig | undefined {
  const file = fileOf(content);
  const [clusters, users] = [entries(file?.clusters), entries(file?.users)];
  const context = entries(file?.contexts).find(({ name }) => name === file?.["current-context"])?.context;
  const current = clusters.find(({ name }) => name === context?.cluster) ?? clusters[0];
  const cluster = current && clusterEntry(current);
  const user = (users.find(({ name }) => name === context?.user) ?? users[0])?.user;
  const [certificate, key] = [source(user, "client-certificate"), source(user, "client-key")];
  return cluster && certificate && key && { ...cluster, certificate, key };
}

/** The server of a named cluster, or else of the current one. */
export function serverOf(content: string, cluster?: string): string | undefined {
  const entry =
    cluster === undefined ? readKubeconfig(content) : readClusters(content).find(({ name }) => name === cluster);
  return entry?.server;
}

/** Sets one of a named cluster's values, if it is `old` now. */
function setInCluster(text: string, cluster: string, key: string, old: string, value: string): string {
  const [document] = parseAllDocuments(text, { uniqueKeys: false });
  const list = pairOf(document?.contents, "clusters")?.value;
  const entry = isSeq(list) && list.items.find((item) => isMap(item) && fromUtf8(String(item.get("name"))) === cluster);
  const node = pairOf(pairOf(entry, "cluster")?.value, key)?.value;
  return isScalar(node) && node.value === old ? setScalar(text, node, quotable(value), quotable(value)) : text;
}

/** With `cluster`, no other entry changes, not even one with the same server. */
export function setServer(content: string, url: string, cluster?: string): string {
  const server = serverOf(content, cluster) ?? "";
  if (cluster === undefined) {
    return content.replace(/(\bserver"?:\s*["']?)([^\s"',}]+)/g, (whole, lead: string, value: string) =>
      value === server ? lead + quotable(url) : whole,
    );
  }
  return editText(content, (text) => {
    const renamed = setInCluster(text, cluster, "tls-server-name", hostOf(server), hostOf(url));
    return setInCluster(renamed, cluster, "server", server, url);
  });
}

/** A kubeconfig with one user. Each PEM value is embedded, unless it has a path. */
export function writeKubeconfig({ name, server, authority, certificate, key }: Kubeconfig): string {
  const field = (label: string, { pem, path }: PemSource): Record<string, string> =>
    path ? { [label]: path } : { [`${label}-data`]: Buffer.from(`${pem}\n`).toString("base64") };
  const file = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "kubernetes", cluster: { ...field("certificate-authority", authority), server } }],
    contexts: [{ name: `${name}@kubernetes`, context: { cluster: "kubernetes", user: name } }],
    "current-context": `${name}@kubernetes`,
    users: [{ name, user: { ...field("client-certificate", certificate), ...field("client-key", key) } }],
  };
  return stringify(file, { indentSeq: false, lineWidth: 0 });
}

/** Replaces a PEM block, whether a file holds it as it is or, like a kubeconfig, in base64. */
export function replacePem(content: string, old: string, next: string): string {
  if (content.includes(old)) return content.replace(old, () => next);
  return content.replace(/(?<=-data"?:\s*["']?)[A-Za-z0-9+/=]{64,}/g, (data) => {
    const pem = Buffer.from(data, "base64").toString();
    return pem.includes(old) ? Buffer.from(pem.replace(old, () => next)).toString("base64") : data;
  });
}
