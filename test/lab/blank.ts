import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { lines, writeTree } from "./files.ts";
import { bridgeSettings, POD_NETWORK_FILE } from "./pod-network.ts";
import { run } from "./process.ts";

interface Named {
  name: string;
  address: string;
}

/** Does what an installer does to a new machine: gives it a name, an id and a host key. */
export async function personalise(root: string, name: string, all: Named[]) {
  const index = all.findIndex((host) => host.name === name);
  await writeTree(root, {
    "etc/hostname": lines(name),
    "etc/machine-id": lines(randomBytes(16).toString("hex")),
    "etc/hosts": lines("127.0.0.1 localhost", ...all.map((host) => `${host.address} ${host.name}`)),
    [POD_NETWORK_FILE]: bridgeSettings(index + 1, all[index].address),
  });
  await run([
    "ssh-keygen",
    "-q",
    "-t",
    "ed25519",
    "-N",
    "",
    "-C",
    "",
    "-f",
    join(root, "etc/ssh/ssh_host_ed25519_key"),
  ]);
}
