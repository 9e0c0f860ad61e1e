import { execFileSync } from "node:child_process";
import { globSync } from "node:fs";
import { hostname } from "node:os";
import { parseAllDocuments } from "yaml";
import { read } from "./host.ts";

const FILE = "/etc/rancher/rke2/config.yaml";

export const listOf = (value: unknown) => [value ?? []].flat().map(String);

/** The environment, then the files, then the command line: the last value wins, and `key+` appends. */
function merge(args: string[]) {
  const { RKE2_URL, RKE2_TOKEN, RKE2_NODE_NAME } = process.env;
  const merged: Record<string, unknown> = { server: RKE2_URL, token: RKE2_TOKEN, "node-name": RKE2_NODE_NAME };
  for (const path of [FILE, ...globSync(`${FILE}.d/*.{yaml,yml}`).sort()]) {
    for (const [key, value] of Object.entries(
      parseAllDocuments(read(path) ?? "", { version: "1.1" })[0]?.toJS() ?? {},
    )) {
      const name = key.replace(/\+$/, "");
      merged[name] = name === key ? value : [...listOf(merged[name]), ...listOf(value)];
    }
  }
  for (const [, name, value] of args.map((arg) => /^--([^=]+)(?:=(.*))?$/.exec(arg)!)) merged[name] = value ?? "true";
  return merged as Record<string, string | undefined>;
}

function defaultRouteAddress() {
  const ip = (...args: string[]) => JSON.parse(execFileSync("ip", ["-json", "-4", ...args], { encoding: "utf8" }))[0];
  return ip("address", "show", ip("route", "show", "default").dev).addr_info[0].local as string;
}

export const config = merge(process.argv.slice(3));
export const nodeName = config["node-name"] ?? hostname();
export const address = config["node-ip"] ?? defaultRouteAddress();

/** What a setting such as `etcd-arg` passes on. */
export const argumentsOf = (name: string) =>
  Object.fromEntries(listOf(config[name]).map((argument) => /^-*([^=]+)=?(.*)/.exec(argument)!.slice(1)));

/** Every server must have the same values for these. */
export const critical = {
  "service-cidr": config["service-cidr"] ?? "10.43.0.0/16",
  "cluster-domain": config["cluster-domain"] ?? "cluster.local",
};
