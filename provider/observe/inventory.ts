import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { ownerOfVariables } from "../formats/inventory/ansible-groups.ts";
import { inventoryKind } from "../formats/inventory/index.ts";
import { BYTES } from "../formats/text.ts";
import type { InventoryFile } from "../model/observed.ts";
import { messageOf } from "../problem.ts";
import { localPath } from "../spec/parse.ts";
import type { HostPool } from "./host-pool.ts";

/** Kubespray keeps addresses and logins in the `group_vars` and `host_vars` beside its inventory too. */
export function readLocalInventory(path: string): { content: string; beside: Record<string, string> } {
  const content = readFileSync(path, BYTES);
  const at = (name: string): string => join(dirname(path), name);
  const folders = inventoryKind(content) === "kubespray" ? ["group_vars", "host_vars"] : [];
  const names = folders
    .filter((folder) => existsSync(at(folder)))
    .flatMap((folder) => readdirSync(at(folder), { recursive: true, encoding: "utf8" }).map((one) => join(folder, one)))
    .filter((name) => ownerOfVariables(name) && statSync(at(name), { throwIfNoEntry: false })?.isFile());
  return { content, beside: Object.fromEntries(names.sort().map((name) => [name, readFileSync(at(name), BYTES)])) };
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
  const content = hosts[host]?.files[file]?.content;
  return content === undefined
    ? { fault: host in hosts ? "there is no such file" : "that host cannot be read" }
    : { content };
}
