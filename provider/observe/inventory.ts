import { readFile } from "node:fs/promises";
import { BYTES } from "../formats/text.ts";
import type { InventoryFile } from "../model/observed.ts";
import { messageOf } from "../problem.ts";
import { localPath } from "../spec/parse.ts";
import type { HostPool } from "./host-pool.ts";

export async function observeInventory({ spec, hosts, project }: HostPool): Promise<InventoryFile | undefined> {
  if (!spec.inventory) return undefined;
  const { file, host } = spec.inventory;
  if (!host) {
    return readFile(localPath(project, file), BYTES).then(
      (content) => ({ content }),
      (error: unknown) => ({ fault: messageOf(error) }),
    );
  }
  const content = hosts[host]?.files[file]?.content;
  return content === undefined
    ? { fault: host in hosts ? "there is no such file" : "that host cannot be read" }
    : { content };
}
