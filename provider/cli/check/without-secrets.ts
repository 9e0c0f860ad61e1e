import { dirname } from "node:path";
import { neededFiles } from "../../analyze/host/needed-files.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { present } from "../../collections.ts";
import { FSTAB } from "../../formats/fstab.ts";
import { HOSTNAME_FILE, HOSTS_FILE } from "../../formats/hosts-file.ts";
import {
  ADDONS_FILE,
  NODES_FILE,
  readWorkingAddons,
  readWorkingHost,
  WORKING_FILE,
} from "../../formats/last-working.ts";
import { LEDGER_FILE, PROGRESS_FILE, STATE_FOLDER } from "../../formats/ledger.ts";
import { maskKubeconfig, maskLine, Masks, maskSettings, onlyPem } from "../../formats/masking.ts";
import { mapValues } from "../../formats/objects/fields.ts";
import { isInside, matchesAny } from "../../formats/paths.ts";
import { MOVE_ANNOTATION } from "../../formats/stored-object.ts";
import { BYTES, hashOf, toUtf8 } from "../../formats/text.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";

/** The files that a diagnosis reads as text. Of any other, it is enough to know that it is there, and what it equals. */
function settingsOn(host: Host): (path: string) => boolean {
  const { layout } = host;
  const named = new Set([
    ...componentsOf(host).flatMap(({ definition }) => definition),
    ...neededFiles(host).flatMap(({ path, kind, setting }) =>
      kind === "settings" || setting.endsWith("provider-config") ? path : [],
    ),
    ...Object.values(host.units).flatMap(({ files, environmentFiles }) => [...files, ...environmentFiles]),
    HOSTS_FILE,
    HOSTNAME_FILE,
    FSTAB,
  ]);
  const own = layout.setsUpHosts
    ? [...layout.installerFiles, ...(layout.probed?.patterns ?? []).flatMap((one) => one.split(" "))]
    : [];
  return (path) =>
    named.has(path) ||
    dirname(path) === layout.manifests ||
    (/\.(cfg|conf|toml|ya?ml|json)$|\/config$/.test(path) &&
      (hostServiceOf(path, host) !== undefined || matchesAny(path, own)));
}

/** kubemend's own files hold no secret, but for the copies of other files in them. */
function maskOwn(
  path: string,
  content: string,
  maskCopy: (path: string, content: string) => string,
): string | undefined {
  if ([LEDGER_FILE, PROGRESS_FILE, NODES_FILE].includes(path)) return content;
  const addons = path === ADDONS_FILE && readWorkingAddons(content);
  if (addons)
    return JSON.stringify({
      ...addons,
      addons: Object.fromEntries(Object.keys(addons.addons).map((name) => [name, []])),
    });
  const working = path === WORKING_FILE && readWorkingHost(content);
  if (!working) return undefined;
  const files = Object.entries(working.files).map(([name, file]) => {
    const copy = file.base64 && maskCopy(name, Buffer.from(file.base64, "base64").toString(BYTES));
    return [
      name,
      copy ? { ...file, hash: hashOf(copy), base64: Buffer.from(copy, BYTES).toString("base64") } : file,
    ] as const;
  });
  return toUtf8(JSON.stringify({ ...working, files: Object.fromEntries(files) }));
}

function maskFiles(masks: Masks, host: Host): Record<string, string> {
  const isSettings = settingsOn(host);
  const { markers = [], comment } = host.layout.hostsBlock ?? {};
  const mask = (path: string, content: string): string => {
    if (!/[^\s\0]/.test(content)) return content;
    const isText = isSettings(path) || path in (host.lastWorking?.files ?? {});
    const isPem = /^\s*-----BEGIN /.test(content) || !isText;
    return (
      maskOwn(path, content, mask) ??
      maskKubeconfig(content) ??
      (isPem ? onlyPem(content) : undefined) ??
      (isText && !isPem && !/-key-data|[\0-\b]/.test(content) && !/\.key$|-key\.pem$/.test(path)
        ? maskSettings(masks, content, present([...markers, comment]))
        : `${masks.of(content)}\n`)
    );
  };
  return Object.fromEntries(Object.entries(host.files).map(([path, { content }]) => [path, mask(path, content)]));
}

/** What was made of a host's files is made again when they are loaded. */
const DERIVED = [
  "layout",
  "components",
  "certificates",
  "authorities",
  "duplicateManifests",
  "ledger",
  "progress",
  "lastWorking",
];

/** Plain data, in which files keep their place but no secret. A hash would let a weak one be guessed, so those change too. */
export function withoutSecretsIn(observed: Observed): object {
  const masks = new Masks();
  const contents = Object.values(observed.hosts).map((host) => ({ host, files: maskFiles(masks, host) }));
  const { now, noAccess, members, apiServers, unknownApiServers, api, workloads, missingEtcdTools, failedReads } =
    observed;
  const { keyHolders, chains, spareData, endpointAnswers, installed, network, installer } = observed;
  const configMaps = api?.configMaps.map(({ metadata: { name, namespace, annotations }, data = {} }) => ({
    metadata: { name, namespace, annotations: { [MOVE_ANNOTATION]: annotations?.[MOVE_ANNOTATION] } },
    data: Object.fromEntries(
      Object.entries(data).map(([key, text]) => [
        key,
        maskKubeconfig(toUtf8(text)) ?? (key.startsWith("jws-") ? "" : maskSettings(masks, text)),
      ]),
    ),
  }));
  const rest = {
    ...{ now, noAccess, members, apiServers, unknownApiServers, workloads, missingEtcdTools, failedReads },
    ...{ keyHolders, chains, spareData, endpointAnswers, installed },
    network: network && {
      ...network,
      hosts: Object.fromEntries(Object.entries(network.hosts).map(([name, one]) => [name, { ...one, files: {} }])),
    },
    installer: installer && { ...installer, inventory: undefined, groups: {} },
    hosts: Object.fromEntries(
      contents.map(({ host }) => [
        host.name,
        Object.fromEntries(Object.entries(host).filter(([key]) => ![...DERIVED, "files"].includes(key))),
      ]),
    ),
  };
  const lined = mapValues(rest, (value) => (typeof value === "string" ? maskLine(masks, value) : value)) as object;
  const everywhere = masks.everywhere();
  const clean = mapValues({ ...lined, api: api && { ...api, configMaps } }, (value) =>
    typeof value === "string" ? everywhere(value) : value,
  ) as object;
  const masked = contents.flatMap(({ host, files }) =>
    Object.entries(files).map(([path, text]) => ({ host, path, content: everywhere(text) })),
  );
  const hashes = new Map(masked.map(({ host, path, content }) => [host.files[path]?.hash, hashOf(content)]));
  const files = Map.groupBy(masked, ({ host }) => host.name);
  return {
    ...clean,
    distro: observed.distro.name,
    files: Object.fromEntries(
      [...files].map(([name, own]) => [
        name,
        Object.fromEntries(
          own.map(({ host, path, content }) => {
            const rehashed = isInside(path, STATE_FOLDER)
              ? content.replace(/\b[\da-f]{64}\b/g, (hash) => hashes.get(hash) ?? hash)
              : content;
            return [path, { ...host.files[path], content: rehashed, hash: hashOf(rehashed) }];
          }),
        ),
      ]),
    ),
  };
}
