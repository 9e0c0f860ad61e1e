import { parseAddress } from "../../formats/address.ts";
import type { Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import { RepairError } from "../../problem.ts";
import type { Declaration } from "../../spec/parse.ts";
import { type Access, beyond, declaredAccess } from "./access.ts";
import { type Contact, placeOf } from "./contacts.ts";
import { Knowledge } from "./discover.ts";
import type { StackFile } from "./stack-file.ts";

/** The address that the cluster uses for a host, which need not be the one that we logged in at. */
function clusterAddress(host: Host, contact: Contact, knowledge: Knowledge): string {
  const likely = [...knowledge.configuredAddresses(host), contact.listed?.address, parseAddress(contact.host)];
  const own = host.interfaces.map(({ address }) => address);
  return likely.find((address) => address && own.includes(address)) ?? own[0] ?? contact.host;
}

/** Writes what was found to the stack file, and returns it as rows of a table. */
export function writeNodes(
  file: Pick<StackFile, "set" | "setAccess">,
  contacts: readonly Contact[],
  observed: Observed,
  existing: Declaration,
  shared: Access,
): string[][] {
  const knowledge = new Knowledge(observed, contacts);
  const { nodes, endpoint } = existing.spec;
  const dialled = knowledge.endpointAddress;
  const balancers = Object.values(observed.hosts).filter(
    (host) => knowledge.isBalancer(host) && knowledge.identify(host).roles.length === 0,
  );
  const rows: string[][] = [];
  const set = (name: string, key: string, value: unknown): void =>
    file.set(["kubemend:nodes", name, ...key.split(".")], value);
  const setLogin = (name: string, address: string, { host, access }: Pick<Contact, "host" | "access">): void => {
    if (parseAddress(host) !== address) set(name, "ssh.host", host);
    const inherited = { port: 22, ...(declaredAccess(existing, name) ?? shared) };
    file.setAccess(["kubemend:nodes", name, "ssh"], beyond(access, inherited));
  };
  const rowNames = (): (string | undefined)[] => rows.map(([name]) => name);

  for (const contact of contacts) {
    const host = observed.hosts[placeOf(contact)];
    if (!host) continue;
    const address = clusterAddress(host, contact, knowledge);
    const found = knowledge.identify(host);
    const known =
      nodes.find(({ name }) => name === found.name) ??
      (host.nodeName
        ? undefined
        : nodes.find((node) => node.login.hostKey === contact.hostKey || (node.address === address && !node.absent)));
    const name = known?.name ?? found.name;
    if (!contact.given && !contact.listed && !known && found.roles.length === 0 && !balancers.includes(host)) continue;
    if (rowNames().includes(name))
      throw new RepairError(`two hosts go by the name ${name}. Give each its own hostname, or leave one out.`);
    set(name, "address", address);
    if (!known && found.roles.length > 0) set(name, "roles", found.roles);
    set(name, "hostKey", contact.hostKey);
    setLogin(name, address, contact);
    // The one balancer was at the endpoint, unless that address floats, was a master's, or something still answers there.
    const orphaned =
      dialled &&
      !knowledge.endpointFloats &&
      !knowledge.endpointIsMaster &&
      !observed.api &&
      dialled !== address &&
      !known;
    if (orphaned && balancers.length === 1 && balancers[0] === host) set(name, "previousAddress", dialled);
    rows.push([name, address, (known?.roles ?? found.roles).join(",") || "-", ""]);
  }
  for (const { name, address, roles, listed } of knowledge.missing()) {
    // The file may know a host only by its address, while the stack has given it a name.
    const isDeclared = nodes.some((node) => node.name === name || (listed && !listed.name && node.address === address));
    if (isDeclared || rowNames().includes(name)) continue;
    if (address) set(name, "address", address);
    if (roles.length > 0) set(name, "roles", roles);
    if (listed) setLogin(name, address, listed);
    const note = "not reached: correct its address and adopt it, or set `state: absent`";
    rows.push([name, address || "-", roles.join(",") || "-", note]);
  }
  if (!endpoint && knowledge.endpoint && knowledge.endpointFloats) file.set(["kubemend:endpoint"], knowledge.endpoint);
  return rows.sort(([left = ""], [right = ""]) => left.localeCompare(right, "en", { numeric: true }));
}
