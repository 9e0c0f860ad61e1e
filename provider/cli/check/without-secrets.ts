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
import { maskKubeconfig, onlyPem } from "../../formats/masking/keys.ts";
import { Masks, maskTelling } from "../../formats/masking/masks.ts";
import { dropComments, maskLines, maskYaml } from "../../formats/masking/settings.ts";
import { mapValues } from "../../formats/objects/fields.ts";
import { isInside, matchesAny } from "../../formats/paths.ts";
import { MOVE_ANNOTATION } from "../../formats/stored-object.ts";
import { BYTES, hashOf, toUtf8 } from "../../formats/text.ts";
import { componentsOf, type Host } from "../../model/host.ts";
import { manifestPaths } from "../../model/layout.ts";
import type { Observed } from "../../model/observed.ts";

/** How much of a file a diagnosis reads. Of most it is enough to know that they are there, and what they equal. */
function formOf(host: Host, path: string): "hosts" | "yaml" | "pod" | "lines" | undefined {
  const { layout, units, lastWorking } = host;
  if ([HOSTS_FILE, HOSTNAME_FILE].includes(path)) return "hosts";
  const isUnit = Object.values({ ...lastWorking?.units, ...units }).some(({ files, environmentFiles }) =>
    [...files, ...environmentFiles].includes(path),
  );
  if (isUnit || path === FSTAB || dirname(path) === "/etc/sysconfig") return "lines";
  const isYaml = /\.(ya?ml|json)$|\/config$/.test(path);
  const isDefinition =
    componentsOf(host).some(({ definition }) => definition.includes(path)) || manifestPaths(layout).includes(path);
  const isNeeded = neededFiles(host).some(
    (one) => one.path === path && (one.kind === "settings" || one.setting.endsWith("provider-config")),
  );
  if (isNeeded || (isDefinition && (isYaml || dirname(path) === layout.manifests))) return "yaml";
  if (dirname(path) === layout.manifests) return "pod";
  const own = layout.setsUpHosts
    ? [...layout.installerFiles, ...(layout.probed?.patterns ?? []).flatMap((one) => one.split(" "))]
    : [];
  if (!isDefinition && !hostServiceOf(path, host) && !matchesAny(path, own)) return undefined;
  return isYaml ? "yaml" : isDefinition || /\.(cfg|conf|toml)$/.test(path) ? "lines" : undefined;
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
  const { markers = [], comment } = host.layout.hostsBlock ?? {};
  const mask = (path: string, content: string): string => {
    if (!/[^\s\0]/.test(content)) return content;
    const whole = maskOwn(path, content, mask) ?? maskKubeconfig(content);
    const form = formOf(host, path);
    if (whole ?? !form)
      return whole ?? onlyPem(content) ?? `${/^\S+\s*$/.test(content) ? masks.of(content) : masks.blank(content)}\n`;
    if (form === "hosts") return dropComments(content, present([...markers, comment]));
    return form === "lines" ? maskLines(masks, content) : maskYaml(masks, content, form === "pod");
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
  const { keyHolders, chains, spareData, dataLoss, localBackup, endpointAnswers, installed, network, installer } =
    observed;
  const configMaps = api?.configMaps.map(({ metadata: { name, namespace, annotations }, data = {} }) => ({
    metadata: { name, namespace, annotations: { [MOVE_ANNOTATION]: annotations?.[MOVE_ANNOTATION] } },
    data: Object.fromEntries(
      Object.entries(data).map(([key, text]) => [
        key,
        maskKubeconfig(toUtf8(text)) ?? (key.startsWith("jws-") ? "" : maskYaml(masks, toUtf8(text))),
      ]),
    ),
  }));
  const rest = {
    ...{ now, noAccess, members, apiServers, unknownApiServers, workloads, missingEtcdTools, failedReads },
    ...{ keyHolders, chains, spareData, dataLoss, localBackup, endpointAnswers, installed },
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
  const lined = mapValues(rest, (value) => (typeof value === "string" ? maskTelling(masks, value) : value)) as object;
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
