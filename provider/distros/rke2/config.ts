import { dirname } from "node:path";
import { present } from "../../collections.ts";
import { readSettings, type Settings } from "../../formats/settings.ts";
import { readUnit } from "../../formats/unit.ts";
import type { Probe } from "../../survey/facts.ts";
import { CONFIG, DROP_INS, ETCD_CONFIG, TOKEN, type Unit } from "./paths.ts";

const OWN_DROP_IN = `${DROP_INS}/kubemend.yaml`;

const VARIABLES: Readonly<Record<string, string>> = {
  RKE2_URL: "server",
  RKE2_TOKEN: "token",
  RKE2_TOKEN_FILE: "token-file",
  RKE2_AGENT_TOKEN: "agent-token",
  RKE2_AGENT_TOKEN_FILE: "agent-token-file",
  RKE2_NODE_NAME: "node-name",
  RKE2_DATA_DIR: "data-dir",
  RKE2_CONFIG_FILE: "config",
};

/** Both units are installed on every host. */
export function unitOf({ units, files }: Probe): Unit {
  const isUsed = (unit: Unit): boolean => Boolean(units[unit]?.enabled || units[unit]?.active);
  if (isUsed("rke2-server") !== isUsed("rke2-agent")) return isUsed("rke2-server") ? "rke2-server" : "rke2-agent";
  return TOKEN in files || ETCD_CONFIG in files ? "rke2-server" : "rke2-agent";
}

export function startOf(host: Probe): ReturnType<typeof readUnit> {
  const { files = [], environmentFiles = [] } = host.units[unitOf(host)] ?? {};
  const contents = (paths: readonly string[]): string[] => present(paths.map((path) => host.files[path]?.content));
  return readUnit(contents(files), contents(environmentFiles));
}

/** In the order in which RKE2 reads them. */
export function configFiles({ files }: Probe): string[] {
  const isConfig = (path: string): boolean => path === CONFIG || (dirname(path) === DROP_INS && /\.ya?ml$/i.test(path));
  return Object.keys(files).filter(isConfig).sort();
}

function settingsIn(host: Probe, path: string): Settings {
  return readSettings(host.files[path]?.content ?? "") ?? {};
}

/** Files win over the unit's environment, and later files over earlier ones. `key+` appends. */
export function configOf(host: Probe): Settings {
  const merged: Record<string, Settings[string]> = {};
  for (const [variable, value] of Object.entries(startOf(host).environment)) {
    if (VARIABLES[variable]) merged[VARIABLES[variable]] = value;
  }
  for (const [key, value] of configFiles(host).flatMap((path) => Object.entries(settingsIn(host, path)))) {
    const name = key.replace(/\+$/, "");
    merged[name] = name === key ? value : [merged[name] ?? [], value].flat();
  }
  return merged;
}

/** A setting as RKE2 passes it on: a list is joined by commas. */
export function settingOf(host: Probe, name: string): string {
  return String(configOf(host)[name] ?? "");
}

/** The file whose value counts, or the one to put a new key in. The owner's files get no new keys. */
export function fileFor(host: Probe, name: string): string {
  const files = configFiles(host);
  return files.findLast((path) => name in settingsIn(host, path)) ?? (files.length > 0 ? OWN_DROP_IN : CONFIG);
}

export function versionOf({ notes }: Probe): string | undefined {
  return notes?.rke2;
}
