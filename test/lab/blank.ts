import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { lines, writeTree } from "./files.ts";
import { run } from "./process.ts";

interface Named {
  name: string;
  address: string;
}

/** The file that a network plugin's DaemonSet would write. Pods reach their host, but no pod on another. */
function podNetwork(number: number) {
  const ipam = { type: "host-local", subnet: `198.19.${number}.0/24`, dataDir: "/run/cni-leases" };
  const plugins = [{ type: "bridge", bridge: "cni0", isDefaultGateway: true, ipam }];
  return JSON.stringify({ cniVersion: "0.4.0", name: "lab", plugins });
}

/** Does what an installer does to a new machine: gives it a name, an id and a host key. */
export async function personalise(root: string, name: string, all: Named[]) {
  await writeTree(root, {
    "etc/hostname": lines(name),
    "etc/machine-id": lines(randomBytes(16).toString("hex")),
    "etc/hosts": lines("127.0.0.1 localhost", ...all.map((host) => `${host.address} ${host.name}`)),
    "etc/cni/net.d/10-lab.conflist": podNetwork(all.findIndex((host) => host.name === name) + 1),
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
