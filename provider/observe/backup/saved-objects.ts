// Reads what `kubemend:restoreObjects` names out of a backup, and looks each object up in the cluster.
import { dirname } from "node:path";
import { idOfRequest } from "../../analyze/backups/request.ts";
import { newestLedger } from "../../analyze/ledger.ts";
import { KubeClient } from "../../clients/kubernetes.ts";
import { forAll, present, unique } from "../../collections.ts";
import { FILES_ARCHIVE } from "../../formats/backup-places.ts";
import { prefixAmong, selectKeys, type StoredKey } from "../../formats/objects/etcd-keys.ts";
import { sh } from "../../formats/shell.ts";
import { toUtf8 } from "../../formats/text.ts";
import { mebibytes, MOST_RESTORED_BYTES } from "../../limits.ts";
import type { Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import {
  type AnyObject,
  type ApiResource,
  builtInKind,
  groupOf,
  resourcePath,
  type SavedObject,
  type SavedObjects,
} from "../../model/saved-objects.ts";
import type { Reading } from "../../model/workloads.ts";
import { RepairError } from "../../problem.ts";
import type { RestoreObjectsSpec, RestoreSpec } from "../../spec/spec.ts";
import { HostPool } from "../host-pool.ts";
import { attempted, retried } from "../retry.ts";
import { indexSnapshot } from "../snapshot.ts";
import { definedBy, discoverResources, listAll } from "./resources.ts";
import { withTemporaryApi } from "./temporary-api.ts";

type Servers = Pick<Observed, "apiServers" | "members" | "api">;

const DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io";
/** They tell of a moment, and can be most of a namespace. */
const PASSING = ["events", "leases"];

function parseName(text: string): { kind: string; namespace?: string; name?: string } {
  const [kind = "", ...rest] = text.split("/");
  return { kind: kind.toLowerCase(), name: rest.pop(), namespace: rest.pop() };
}

/** The kind is not compared yet, since only the API server knows its names. */
function mayBeAsked({ resource, namespace, name }: StoredKey, { namespaces, objects }: RestoreObjectsSpec): boolean {
  const isInside =
    namespaces.includes(resource === "namespaces" ? name : (namespace ?? "")) && !PASSING.includes(resource);
  return isInside || objects.map(parseName).some((one) => one.name === name && one.namespace === namespace);
}

function isCalled(text: string, { resource, saved: { metadata } }: SavedObject): boolean {
  const { kind, namespace, name } = parseName(text);
  const names = [resource.kind.toLowerCase(), resource.plural, ...resource.aliases];
  const isKind = names.some((one) => kind === one || kind === `${one}.${groupOf(resource)}`);
  return isKind && name === metadata.name && namespace === metadata.namespace;
}

function mayBeNeeded(all: readonly StoredKey[], asked: readonly StoredKey[]): StoredKey[] {
  const [resources, namespaces] = [
    new Set(asked.map((one) => one.resource)),
    new Set(asked.map((one) => one.namespace)),
  ];
  return all.filter(
    ({ resource, name }) =>
      (resource === DEFINITIONS && resources.has(name)) ||
      (resource === "namespaces" && namespaces.has(name)) ||
      (resource === "persistentvolumes" && resources.has("persistentvolumeclaims")),
  );
}

/** Keys may have been rotated since, so the backup's own configuration comes first. */
async function savedEncryption(
  pool: HostPool,
  { host, file = "" }: RestoreSpec,
  saved: readonly Host[],
): Promise<string | undefined> {
  const pathOn = (one?: Host): string => one?.components["kube-apiserver"]?.flags["encryption-provider-config"] ?? "";
  const [described] = present(saved.map((one) => one.files[pathOn(one)]?.content));
  const path = pathOn(pool.hosts[host ?? ""]);
  if (described || !host || !path) return described;
  const unpack = sh`tar -xzOf ${`${dirname(file)}/${FILES_ARCHIVE}`} -- ${path.slice(1)} 2>/dev/null || true`;
  return toUtf8(await pool.connection(host).run(unpack)) || undefined;
}

/** By key, the object. A key whose kind the server does not have has none. */
async function decode(api: KubeClient, keys: readonly StoredKey[]): Promise<Map<StoredKey, SavedObject>> {
  const definitions = keys.filter(({ resource }) => resource === DEFINITIONS).map(({ name }) => name);
  const builtIn = await discoverResources(
    api,
    definitions.map((name) => name.replace(/^[^.]*\./, "")).filter((group) => !group.endsWith(".k8s.io")),
  );
  const find = (among: readonly ApiResource[], name: string): ApiResource | undefined =>
    among.find((one) => name === one.plural || name === `${one.plural}.${groupOf(one)}`);
  const ofDefinitions = find(builtIn, DEFINITIONS);
  const custom = ofDefinitions ? (await listAll(api, ofDefinitions)).flatMap(definedBy) : [];
  const decoded = new Map<StoredKey, SavedObject>();
  await forAll([...Map.groupBy(keys, (key) => key.resource)], async ([name, own]) => {
    const resource = find(name.includes(".") ? [...custom, ...builtIn] : builtIn, name);
    if (!resource) return;
    const objects = byName(await listAll(api, resource));
    for (const key of own) {
      const saved = objects.get(`${key.namespace}/${key.name}`);
      if (!saved) throw new RepairError(`an API server does not list ${key.key}, which is in it`);
      decoded.set(key, { resource, saved });
    }
  });
  return decoded;
}

function byName(objects: readonly AnyObject[]): Map<string, AnyObject> {
  return new Map(objects.map((one) => [`${one.metadata.namespace}/${one.metadata.name}`, one]));
}

/** What lies in a namespace is listed, and the few others are asked for by name. */
async function withLive(api: KubeClient, objects: readonly SavedObject[]): Promise<SavedObject[]> {
  const live = new Map<SavedObject, AnyObject | undefined>();
  const groups = Map.groupBy(objects, ({ resource, saved: { metadata } }) =>
    metadata.namespace
      ? resourcePath(resource, metadata.namespace)
      : `${resourcePath(resource)}/${encodeURIComponent(metadata.name)}`,
  );
  await forAll([...groups], async ([path, own]) => {
    const found = byName(
      own[0]?.saved.metadata.namespace
        ? await api.list<AnyObject>(path, {}, 60)
        : present([await api.get<AnyObject>(path)]),
    );
    for (const one of own) live.set(one, found.get(`${one.saved.metadata.namespace}/${one.saved.metadata.name}`));
  });
  return objects.map((one) => ({ ...one, live: live.get(one) }));
}

async function readBackup(
  pool: HostPool,
  servers: Servers,
  request: RestoreObjectsSpec,
): Promise<Omit<SavedObjects, "liveServices">> {
  const snapshot = await indexSnapshot(pool, request.source);
  const { keys, valuesOf, hosts, savedAt, isDated } = snapshot;
  const all = selectKeys(
    snapshot,
    (key) => mayBeAsked(key, request) || [DEFINITIONS, "namespaces", "persistentvolumes"].includes(key.resource),
  );
  const candidates = all.filter((key) => mayBeAsked(key, request));
  const wanted = unique([...candidates, ...mayBeNeeded(all, candidates)]);
  const bytes = wanted.reduce((sum, { length }) => sum + length, 0);
  if (bytes > MOST_RESTORED_BYTES)
    throw new RepairError(
      `they take ${mebibytes(bytes)}, and the limit for one \`up\` is ${mebibytes(MOST_RESTORED_BYTES)}`,
    );
  const read = async (): Promise<Map<StoredKey, SavedObject>> => {
    const values = await valuesOf(wanted);
    const contents = {
      prefix: prefixAmong(keys()),
      values,
      encryption: await savedEncryption(pool, request.source, hosts),
    };
    return withTemporaryApi(pool, servers, contents, (api) => decode(api, wanted));
  };
  const decoded = wanted.length > 0 ? await read() : new Map<StoredKey, SavedObject>();
  const inNamespaces = candidates.filter((key) => mayBeAsked(key, { ...request, objects: [] }));
  const named = request.objects.map((text) => ({
    text,
    found: present(candidates.map((key) => decoded.get(key))).filter((one) => isCalled(text, one)),
  }));
  const asked = new Set([
    ...present(inNamespaces.map((key) => decoded.get(key))),
    ...named.flatMap(({ found }) => found),
  ]);
  const volumes = new Set([...asked].map(({ saved }) => saved.spec?.volumeName));
  const isNeeded = (one: SavedObject): boolean =>
    one.resource.plural !== "persistentvolumes" || volumes.has(one.saved.metadata.name);
  const helpers = mayBeNeeded(
    all,
    [...decoded].flatMap(([key, one]) => (asked.has(one) ? key : [])),
  );
  return {
    savedAt,
    isDated,
    asked: [...asked],
    needed: present(helpers.map((key) => decoded.get(key))).filter((one) => !asked.has(one) && isNeeded(one)),
    unserved: inNamespaces
      .filter((key) => !decoded.has(key))
      .map(({ resource, namespace, name }) => `${resource}/${namespace}/${name}`),
    unmatched: [
      ...request.namespaces
        .filter((one) => !all.some(({ resource, name }) => resource === "namespaces" && name === one))
        .map((one) => `namespace/${one}`),
      ...named.flatMap(({ text, found }) => (found.length > 0 ? [] : text)),
    ],
  };
}

export async function observeSavedObjects(
  pool: HostPool,
  servers: Servers,
): Promise<Reading<SavedObjects> | undefined> {
  const [request, server] = [pool.spec.restoreObjects, servers.api?.server];
  if (!request || !server || newestLedger(pool.spec, pool.hosts)?.restoredObjects === idOfRequest(request))
    return undefined;
  const { lacksApiServerProgram } = pool.host(server).layout;
  if (lacksApiServerProgram) return { error: lacksApiServerProgram };
  return attempted(async () => {
    const found = await readBackup(pool, servers, request);
    const hasServices = found.asked.some(({ saved }) => builtInKind(saved) === "Service");
    return retried(() =>
      pool.withApi(server, async (api) => ({
        ...found,
        asked: await withLive(api, found.asked),
        needed: await withLive(api, found.needed),
        liveServices: hasServices ? await api.list<AnyObject>("/api/v1/services") : [],
      })),
    );
  });
}
