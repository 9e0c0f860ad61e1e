// Where Ansible would really run. An inventory can send it to its own machine in place of a host.
import { unique } from "../../../collections.ts";
import { isHostAddress, parseAddress } from "../../../formats/address.ts";
import type { ClusterState } from "../../../model/cluster-state.ts";
import type { Host } from "../../../model/host.ts";
import type { Problem } from "../../../problem.ts";
import type { NodeSpec } from "../../../spec/spec.ts";
import { CLUSTER_GROUP, GROUPS, hostsIn, inheritedBy, loginAddressOf } from "../inventory.ts";
import { addressOf, allJoiners, inventoryOf, listedAs } from "./joiners.ts";

function isOwnMachine(address: string): boolean {
  return parseAddress(address) ? !isHostAddress(address) : /^(ip6-)?localhost\d?(\.|$)/i.test(address);
}

function portIn(variables: Readonly<Record<string, string>>): string {
  return variables.ansible_ssh_port ?? variables.ansible_port ?? "22";
}

/** Where this very machine was found. Its name may be gone from DNS by then, and the inventory's address be another's. */
export function verifiedAddress(cluster: ClusterState, node: NodeSpec, { interfaces }: Host): string {
  const [inventory, host = ""] = [inventoryOf(cluster), listedAs(cluster, node)];
  const listed = parseAddress(loginAddressOf(inventory, host));
  const isHere = !cluster.spec.inventory?.host;
  // Loopback leads to the host only through the tunnel that we use ourselves.
  const port = portIn(inheritedBy(inventory, host));
  const isUsable = (address: string | undefined): address is string =>
    address !== undefined && (!isOwnMachine(address) || (isHere && port !== "22" && port === String(node.login.port)));
  // A leaver could claim any address, and have the playbook wipe the machine that has it.
  const isAnothers = cluster.spec.nodes.some((other) => other !== node && other.address === listed);
  const isItsOwn = !isAnothers && [node.login.host, ...interfaces.map(({ address }) => address)].includes(listed);
  const candidates = [isItsOwn ? listed : undefined, isHere ? node.login.host : undefined];
  return candidates.find(isUsable) ?? addressOf(cluster, node);
}

/** A scale-up works on every master, member and balancer too, with the inventory as it is. */
export function localRefusals(cluster: ClusterState): Problem[] {
  const { nodes, inventory: place } = cluster.spec;
  const inventory = inventoryOf(cluster);
  const exempt = nodes.filter((node) => node.absent || node.name === place?.host);
  const hosts = unique([
    ...["masters", "etcd", "lb"].flatMap((group) => hostsIn(inventory, group)),
    ...allJoiners(cluster).map((node) => listedAs(cluster, node) ?? node.name),
  ]).filter((host) => !exempt.some((node) => (listedAs(cluster, node) ?? node.name) === host));
  return hosts.flatMap((host) => {
    const isListed = Object.keys(inventory.groups).some((group) => hostsIn(inventory, group).includes(host));
    const staging = [CLUSTER_GROUP, ...GROUPS.map((group) => `new_${group}`)];
    const variables = inheritedBy(inventory, host, isListed ? [] : staging);
    const isLocal =
      /(^|\.)local$/.test(variables.ansible_connection ?? "") ||
      (isOwnMachine(loginAddressOf(inventory, host)) && portIn(variables) === "22");
    if (!isLocal) return [];
    return {
      found: `The inventory has Ansible take its own machine for ${host}, so the playbook would run on ${place?.host ?? "this machine"}.`,
      remedy: `Have it log in to ${host} by SSH, or name the inventory where it belongs: kubemend:inventory: {host: NODE, file: PATH}.`,
    };
  });
}
