import { readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { parseAddress } from "../../formats/address.ts";
import { readInventory } from "../../formats/inventory/ansible.ts";
import { inventoryKind, unsupportedInventory } from "../../formats/inventory/index.ts";
import { readKubeKeyConfig } from "../../formats/inventory/kubekey.ts";
import { BYTES } from "../../formats/text.ts";
import type { Host } from "../../model/host.ts";
import { describeRefusals, messageOf, type Problem, RepairError } from "../../problem.ts";
import { localPath } from "../../spec/parse.ts";
import { readFields } from "../../spec/read-fields.ts";
import { sshFields } from "../../spec/schema.ts";
import { ansibleHosts, type Listed } from "./ansible-hosts.ts";

/** A path as the stack file holds it: from Pulumi.yaml if it lies below that, so that the project can move. */
export function stackPath(project: string, from: string, path: string): string {
  const full = localPath(from, path);
  return full.startsWith(`${project}/`) ? relative(project, full) : full;
}

function kubeKeyHosts(content: string): Listed[] {
  const inlineKey = {
    found: "its privateKey is written into the file, and kubemend takes a key only from a key file or an agent.",
    remedy: "Save the key to a file of mode 600, and give that with --identity.",
  };
  const { hosts, roleGroups } = readKubeKeyConfig(content);
  const unknown = Object.values(roleGroups)
    .flat()
    .find((name) => !hosts.some((host) => host.name === name));
  if (unknown) throw new RepairError(`roleGroups names ${unknown}, which is not under hosts.`);
  return hosts.map(
    ({ name, address, internalAddress, roles, user = "root", port, password, privateKey, privateKeyPath }) => ({
      host: address,
      name: name.toLowerCase(),
      address: parseAddress(internalAddress),
      roles,
      access: { user, port, password, privateKeyPath },
      unusable: privateKey ? inlineKey : undefined,
    }),
  );
}

function hostsIn(content: string): Listed[] {
  if (content.includes("\0")) throw new RepairError("it is not UTF-8 text. If it is UTF-16, save it as UTF-8.");
  const kind = inventoryKind(content);
  if (!kind) {
    const installer = unsupportedInventory(content);
    if (installer) throw new RepairError(`it is a file of ${installer}, which kubemend does not support.`);
    throw new RepairError(
      "it is neither KubeKey's configuration (kind: Cluster), a kubeasz inventory ([kube_master] and [kube_node]) nor an OKD inventory ([OSEv3:children]).",
    );
  }
  const hosts = kind === "kubekey" ? kubeKeyHosts(content) : ansibleHosts(readInventory(content), kind);
  if (hosts.length === 0) throw new RepairError("it lists no host.");
  return hosts;
}

/** The hosts in an installer's file, with key paths as the stack file will hold them. */
export function readListing(path: string, project: string): Listed[] {
  try {
    const problems: Problem[] = [];
    const hosts = hostsIn(readFileSync(path, BYTES)).map((listed): Listed => {
      const place = { prefix: "", node: listed.name ?? listed.host };
      const { host = "", ...access } = readFields(sshFields, { host: listed.host, ...listed.access }, place, problems);
      const key = access.privateKeyPath;
      const privateKeyPath = !key || key.startsWith("~/") ? key : stackPath(project, dirname(resolve(path)), key);
      return { ...listed, host: parseAddress(host) ?? host, access: { ...access, privateKeyPath } };
    });
    if (problems.length === 0) return hosts;
    throw new RepairError(describeRefusals(problems.map(({ node, found }) => ({ node, found }))));
  } catch (error) {
    throw new RepairError(`${path}: ${messageOf(error)}`);
  }
}

/** The hosts in the installer's files that a host keeps. They are only a hint, so a damaged one is passed over. */
export function listedOn({ files }: Host): Listed[] {
  return Object.values(files).flatMap(({ content }) => {
    try {
      return inventoryKind(content) ? hostsIn(content) : [];
    } catch {
      return [];
    }
  });
}
