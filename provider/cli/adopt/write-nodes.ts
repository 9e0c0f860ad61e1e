import { hostOf, parseAddress } from "../../formats/address.ts";
import { RepairError } from "../../problem.ts";
import type { Spec } from "../../spec/spec.ts";
import type { Facts, HostFacts } from "../../survey/facts.ts";
import { Contacts } from "./contacts.ts";
import { Knowledge } from "./discover.ts";
import { StackFile } from "./stack-file.ts";

/** The address that the cluster uses for a host, which need not be the one that we logged in at. */
function clusterAddress(host: HostFacts, facts: Facts): string {
  const { "kube-apiserver": apiServer, etcd, kubelet } = host.components;
  const configured = [
    apiServer?.flags["advertise-address"],
    hostOf(etcd?.flags["initial-advertise-peer-urls"] ?? ""),
    kubelet?.flags["node-ip"]?.split(",")[0],
    facts.api?.nodes.find(({ name }) => name === host.nodeName)?.addresses[0],
    host.name,
  ].map((text) => parseAddress(text ?? ""));
  const own = host.interfaces.map(({ address }) => address);
  return configured.find((address) => address && own.includes(address)) ?? own[0] ?? host.name;
}

export function writeNodes(
  file: StackFile,
  contacts: Contacts,
  facts: Facts,
  existing: Spec,
  user: string | undefined,
): string[][] {
  const knowledge = new Knowledge(facts);
  const hosts = Object.values(facts.hosts);
  const dialled = knowledge.endpointAddress;
  const balancers = hosts.filter((host) => knowledge.isBalancer(host) && knowledge.identify(host).roles.length === 0);
  const rows: string[][] = [];
  const set = (name: string, key: string, value: unknown): void =>
    file.set(["kubemend:nodes", name, ...key.split(".")], value);
  const rowNames = (): (string | undefined)[] => rows.map(([name]) => name);

  for (const host of hosts) {
    const contact = contacts.all.find((one) => one.host === host.name);
    const address = clusterAddress(host, facts);
    const found = knowledge.identify(host);
    const known =
      existing.nodes.find(({ name }) => name === found.name) ??
      (host.nodeName
        ? undefined
        : existing.nodes.find(
            (node) => node.login.hostKey === contact?.hostKey || (node.address === address && !node.absent),
          ));
    const name = known?.name ?? found.name;
    if (!contact?.given && !known && found.roles.length === 0 && !balancers.includes(host)) continue;
    if (rowNames().includes(name))
      throw new RepairError(`two hosts go by the name ${name}. Give each its own hostname, or leave one out.`);
    set(name, "address", address);
    if (!known && found.roles.length > 0) set(name, "roles", found.roles);
    set(name, "hostKey", contact?.hostKey);
    if (parseAddress(host.name) !== address) set(name, "ssh.host", host.name);
    if (contact?.user && contact.user !== (known?.login.user ?? user)) set(name, "ssh.user", contact.user);
    // The one balancer was at the endpoint, unless that address floats or something still answers there.
    const orphaned = dialled && !knowledge.endpointFloats && !facts.api && dialled !== address && !known;
    if (orphaned && balancers.length === 1 && balancers[0] === host) set(name, "previousAddress", dialled);
    rows.push([name, address, (known?.roles ?? found.roles).join(",") || "-", ""]);
  }
  for (const { name, address, roles } of knowledge.missing()) {
    if (existing.nodes.some((node) => node.name === name) || rowNames().includes(name)) continue;
    set(name, "address", address);
    set(name, "roles", roles);
    rows.push([
      name,
      address,
      roles.join(","),
      "not reached: correct its address and adopt it, or set `state: absent`",
    ]);
  }
  if (!existing.endpoint && knowledge.endpoint && knowledge.endpointFloats)
    file.set(["kubemend:endpoint"], knowledge.endpoint);
  return rows.sort(([left = ""], [right = ""]) => left.localeCompare(right, "en", { numeric: true }));
}
