import { dirname } from "node:path";
import { unitNamed } from "../../analyze/host/units.ts";
import { readSettings, type Settings } from "../../formats/settings.ts";
import { readUnit } from "../../formats/unit.ts";
import type { Probe } from "../../model/probe.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { CONFIG, DROP_INS, ETCD_CONFIG, TOKEN, type Unit, UNITS } from "./paths.ts";

const OWN_DROP_IN = `${DROP_INS}/kubemend.yaml`;

const VARIABLES: Readonly<Record<string, string>> = {
  RKE2_URL: "server",
  RKE2_TOKEN: "token",
  RKE2_TOKEN_FILE: "token-file",
  RKE2_AGENT_TOKEN: "agent-token",
  RKE2_AGENT_TOKEN_FILE: "agent-token-file",
  RKE2_NODE_NAME: "node-name",
  RKE2_CIS_PROFILE: "profile",
  RKE2_DATA_DIR: "data-dir",
  RKE2_CONFIG_FILE: "config",
};

/** Both units are installed on every host. */
export function unitOf({ units, files }: Probe): Unit {
  const isUsed = (unit: Unit): boolean => Boolean(units[unit]?.enabled || units[unit]?.active);
  if (isUsed("rke2-server") !== isUsed("rke2-agent")) return isUsed("rke2-server") ? "rke2-server" : "rke2-agent";
  return TOKEN in files || ETCD_CONFIG in files ? "rke2-server" : "rke2-agent";
}

/** A blank host does not tell which unit it will run, and each has its own environment. */
export function runningAs<Host extends Probe>(host: Host, unit: Unit): Host {
  const own = host.units[unit];
  const others = Object.entries(host.units).filter(([name]) => !UNITS.some((one) => one === name));
  return own ? { ...host, units: { ...Object.fromEntries(others), [unit]: { ...own, enabled: true } } } : host;
}

export function startOf(host: Probe): ReturnType<typeof readUnit> {
  return unitNamed(host, unitOf(host)) ?? readUnit([], []);
}

/** The unit, its drop-ins and its environment files. */
export function unitFiles(host: Probe, unit = unitOf(host)): readonly string[] {
  return unitNamed(host, unit)?.definition ?? [];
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

/** The names of the flags that a setting such as `etcd-arg` passes on. */
export function argumentsOf(host: Probe, name: string): string[] {
  return [configOf(host)[name] ?? []].flat().map(flagOf);
}

export function flagOf(argument: string): string {
  return argument.replace(/^-+|[+-]?=.*/gs, "");
}

/** As Go reads a boolean flag. */
export function isOn(host: Probe, name: string): boolean {
  return /^(1|t|true)$/i.test(settingOf(host, name));
}

/** The file whose value counts, or the one to put a new key in. The owner's files get no new keys. */
export function fileFor(host: Probe, name: string): string {
  const files = configFiles(host);
  return files.findLast((path) => name in settingsIn(host, path)) ?? (files.length > 0 ? OWN_DROP_IN : CONFIG);
}

/** The file that gives a setting the value that it has, which may be one of the unit's. */
export function sourceOf(host: Probe, name: string): string {
  const variable = Object.keys(VARIABLES).find((one) => VARIABLES[one] === name);
  const sets = (path: string): boolean => {
    const content = host.files[path]?.content ?? "";
    return variable !== undefined && variable in readUnit([content], [content]).environment;
  };
  const written = fileFor(host, name);
  return name in settingsIn(host, written) ? written : (unitFiles(host).findLast(sets) ?? written);
}

export function unitForRoles({ roles }: NodeSpec): Unit {
  return roles.includes("control-plane") ? "rke2-server" : "rke2-agent";
}
