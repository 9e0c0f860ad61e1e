import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { parseAddress } from "../../formats/address.ts";
import { withVariableFiles } from "../../formats/inventory/ansible-groups.ts";
import { readInventory } from "../../formats/inventory/ansible.ts";
import { inventoryKind, type InventoryKind } from "../../formats/inventory/index.ts";
import { readKubeKey4Hosts } from "../../formats/inventory/kubekey-4.ts";
import { type KubeKeyHost, readKubeKeyConfig } from "../../formats/inventory/kubekey.ts";
import { BYTES } from "../../formats/text.ts";
import type { Host } from "../../model/host.ts";
import { readLocalInventory } from "../../observe/inventory.ts";
import { describeRefusals, listOf, messageOf, type Problem, RepairError } from "../../problem.ts";
import { localPath } from "../../spec/parse.ts";
import { readFields } from "../../spec/read-fields.ts";
import { sshFields } from "../../spec/schema.ts";
import { ansibleHosts, type Listed } from "./ansible-hosts.ts";

/** A path as the stack file holds it: from Pulumi.yaml if it lies below that, so that the project can move. */
export function stackPath(project: string, from: string, path: string): string {
  const full = localPath(from, path);
  return full.startsWith(`${project}/`) ? relative(project, full) : full;
}

function kubeKeyHosts(content: string): readonly KubeKeyHost[] {
  const { hosts, roleGroups } = readKubeKeyConfig(content);
  const unknown = Object.values(roleGroups)
    .flat()
    .find((name) => !hosts.some((host) => host.name === name));
  if (unknown) throw new RepairError(`roleGroups names ${unknown}, which is not under hosts.`);
  return hosts;
}

function asListed(hosts: readonly KubeKeyHost[]): Listed[] {
  const inlineKey = {
    found: "its privateKey is written into the file, and kubemend takes a key only from a key file or an agent.",
    remedy: "Save the key to a file of mode 600, and give that with --identity.",
  };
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

type Files = Readonly<Record<string, string>>;

const READERS: Record<InventoryKind, (content: string, beside: Files) => Listed[]> = {
  kubekey: (content) => asListed(kubeKeyHosts(content)),
  "kubekey 4": (content) => asListed(readKubeKey4Hosts(content)),
  kubeasz: (content) => ansibleHosts(readInventory(content), "kubeasz"),
  "kubeasz 2": (content) => ansibleHosts(readInventory(content), "kubeasz"),
  kubespray: (content, beside) => ansibleHosts(withVariableFiles(readInventory(content), beside), "kubespray"),
  okd: (content) => ansibleHosts(readInventory(content), "okd"),
};

/** A folder stands for the one inventory in it. */
export function inventoryAt(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  const files = readdirSync(path)
    .filter((name) => !/^\.|(~|\.(orig|bak|retry))$/.test(name))
    .map((name) => join(path, name))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile() && inventoryKind(readFileSync(file, BYTES)));
  const [only, ...more] = files;
  if (only && more.length === 0) return only;
  throw new RepairError(
    only ? `${path} holds several inventories: ${listOf(files)}. Give the one in use.` : `${path} holds no inventory.`,
  );
}

function hostsIn(content: string, beside: Files = {}): Listed[] {
  if (content.includes("\0")) throw new RepairError("it is not UTF-8 text. If it is UTF-16, save it as UTF-8.");
  const kind = inventoryKind(content);
  if (!kind) {
    throw new RepairError(
      "it is neither KubeKey's configuration (kind: Cluster or Inventory) nor an inventory of Kubespray (kube_control_plane), kubeasz ([kube_master] and [kube_node]) or OKD ([OSEv3:children]).",
    );
  }
  const hosts = READERS[kind](content, beside);
  if (hosts.length === 0) throw new RepairError("it lists no host.");
  return hosts;
}

/** The hosts in an installer's file, with key paths as the stack file will hold them. */
export function readListing(path: string, project: string): Listed[] {
  try {
    const problems: Problem[] = [];
    const { content, beside } = readLocalInventory(path);
    const hosts = hostsIn(content, beside).map((listed): Listed => {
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
