import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { ownerOfVariables } from "../formats/inventory/ansible-groups.ts";
import { inventoryKind } from "../formats/inventory/index.ts";
import { BYTES } from "../formats/text.ts";
import type { Host } from "../model/host.ts";
import type { InventoryFile } from "../model/observed.ts";
import { messageOf } from "../problem.ts";
import { localPath } from "../spec/parse.ts";
import type { HostPool } from "./host-pool.ts";

/** Kubespray keeps addresses and logins in these folders beside its inventory too. */
const foldersBeside = (content: string): string[] =>
  inventoryKind(content) === "kubespray" ? ["group_vars", "host_vars"] : [];

export function readLocalInventory(path: string): { content: string; beside: Record<string, string> } {
  const content = readFileSync(path, BYTES);
  const at = (name: string): string => join(dirname(path), name);
  const names = foldersBeside(content)
    .filter((folder) => existsSync(at(folder)))
    .flatMap((folder) => readdirSync(at(folder), { recursive: true, encoding: "utf8" }).map((one) => join(folder, one)))
    .filter((name) => ownerOfVariables(name) && statSync(at(name), { throwIfNoEntry: false })?.isFile());
  return { content, beside: Object.fromEntries(names.sort().map((name) => [name, readFileSync(at(name), BYTES)])) };
}

/** Reads a host once more if it holds an inventory that has variables beside it. */
export async function readVariablesOn(pool: HostPool, { name, files }: Host): Promise<void> {
  const { host, file = "" } = pool.spec.inventory ?? {};
  const folders = host === name ? foldersBeside(files[file]?.content ?? "") : [];
  if (folders.length > 0)
    await pool.read(name, { folders: folders.map((one) => posix.join(posix.dirname(file), one)) });
}

export function observeInventory({ spec, hosts, project }: HostPool): InventoryFile | undefined {
  if (!spec.inventory) return undefined;
  const { file, host } = spec.inventory;
  if (!host) {
    try {
      return readLocalInventory(localPath(project, file));
    } catch (error) {
      return { fault: messageOf(error) };
    }
  }
  const { files = {} } = hosts[host] ?? {};
  const content = files[file]?.content;
  if (content === undefined) return { fault: host in hosts ? "there is no such file" : "that host cannot be read" };
  const beside = Object.entries(files)
    .map(([path, one]) => [posix.relative(posix.dirname(file), path), one.content] as const)
    .filter(([name]) => ownerOfVariables(name));
  return { content, beside: Object.fromEntries(beside.sort()) };
}
