import { dirname, relative } from "node:path";
import { unsupportedCluster } from "../../analyze/distro.ts";
import { selectStack, setSecret } from "../../clients/pulumi.ts";
import { present } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import type { Observed } from "../../model/observed.ts";
import { describeRefusals, type Problem, RepairError } from "../../problem.ts";
import { parseDeclaration } from "../../spec/parse.ts";
import { findProject } from "../../spec/project.ts";
import { stackFilePath } from "../../spec/stack-file.ts";
import { schemaFrom } from "../package.ts";
import { print, warn } from "../print.ts";
import { readSettings } from "../stack.ts";
import { table } from "../table.ts";
import { type Access, beyond, commonTo } from "./access.ts";
import type { Listed } from "./ansible-hosts.ts";
import { type AdoptOptions, type Contact, Contacts } from "./contacts.ts";
import { Knowledge } from "./discover.ts";
import { readListing, stackPath } from "./listing.ts";
import { StackFile } from "./stack-file.ts";
import { writeNodes } from "./write-nodes.ts";

function parseLogin(login: string): Contact {
  const [, user, host] = /^(?:(\w[\w.@-]*)@)?\[?(\w[\w.:-]*)\]?$/.exec(login) ?? [];
  if (!host || (host.includes(":") && !parseAddress(host))) {
    throw new RepairError(
      `"${login}" is not [USER@]HOST. Another port goes in kubemend:ssh.port, or in your SSH configuration.`,
    );
  }
  return { host, access: beyond({ user }), given: true };
}

/** The given hosts and then the file's others. A host that is both logs in as the file says, but for what was given. */
function firstContacts(given: readonly Contact[], listing: readonly Listed[]): Contact[] {
  const merged = given.map((contact): Contact => {
    const listed = listing.find(({ host, address }) => [host, address].includes(contact.host));
    return { ...contact, listed, access: { ...listed?.access, ...contact.access } };
  });
  const others = listing.filter((listed) => !merged.some((contact) => contact.listed === listed));
  return [...merged, ...others.map((listed) => ({ host: listed.host, access: listed.access, listed, given: false }))];
}

/** Reads the hosts that were met, then those that they name, until no new one answers. */
async function discover(contacts: Contacts): Promise<Observed> {
  const observed = await contacts.read();
  const knowledge = new Knowledge(observed, contacts.all);
  const dialled = knowledge.endpointFloats || !observed.api ? [] : present([knowledge.endpointAddress]);
  const unlisted = knowledge.missing().filter(({ listed }) => !listed);
  const named = [...unlisted.map(({ address }) => address), ...dialled];
  return (await contacts.meet(named.map((host) => ({ host, access: {}, given: false }))))
    ? discover(contacts)
    : observed;
}

/** One problem for all the hosts that share it. */
function unusableLogins(listing: readonly Listed[]): Problem[] {
  return [...Map.groupBy(listing, ({ unusable }) => unusable?.found).values()].flatMap((hosts) => {
    const node = hosts.map(({ name, host }) => name ?? host).join(", ");
    return hosts[0]?.unusable ? [{ ...hosts[0].unusable, node }] : [];
  });
}

export async function adopt(logins: readonly string[], options: AdoptOptions): Promise<number> {
  const project = findProject();
  const given = logins.map(parseLogin);
  const identity = beyond({ privateKeyPath: options.identity && stackPath(project, ".", options.identity) });
  const listing = (options.from ? readListing(options.from, project) : []).map((listed) => ({
    ...listed,
    access: beyond({ ...listed.access, ...identity }),
  }));
  warn(unusableLogins(listing));
  await selectStack(project, options.stack);
  const path = stackFilePath(project, options.stack);
  const settings = await readSettings(project, options.stack);
  const file = new StackFile(path);
  const declared = (settings.ssh ?? {}) as Access;
  const first = firstContacts(given, listing);
  const common = commonTo(first.filter(({ listed }) => listed).map(({ access }) => access));
  // Nodes that are not in this run depend on what the stack shares already, so that stays.
  const shared = { ...(listing.length === 0 && given[0]?.access), ...common, ...declared, ...identity };
  const existing = parseDeclaration({ ...settings, ssh: shared });
  const contacts = new Contacts(project, options, shared, existing);

  await contacts.meet(first);
  const observed = await discover(contacts);
  const problems = Object.values(observed.noAccess).map(({ problem }) => problem);
  const hosts = Object.values(observed.hosts);
  const unsupported = unsupportedCluster(hosts);
  if (unsupported.length > 0) throw new RepairError(describeRefusals(unsupported));
  if (!hosts.some(({ distro, etcdData }) => distro ?? etcdData) && existing.spec.nodes.length === 0) {
    warn(problems);
    throw new RepairError(
      "no host that could be read is part of a cluster that kubemend knows. Give at least one master that still has its disk.",
    );
  }

  file.setAccess(["kubemend:ssh"], beyond(shared, declared));
  const rows = writeNodes(file, contacts.all, observed, existing, shared);
  // If the stack names the inventory on a host, this file is a copy of it.
  if (options.from && !existing.spec.inventory?.host)
    file.set(["kubemend:inventory"], stackPath(project, ".", options.from));
  file.nameSchema(schemaFrom(dirname(path), project));
  await file.save((key, value) => setSecret(project, options.stack, key, value));
  print(`\n${table([["NAME", "ADDRESS", "ROLES"], ...rows])}\n`);
  warn(problems);
  const [doubt] = Object.values(observed.unknownApiServers ?? {});
  const cause = doubt ? `could not be asked (${doubt})` : "is down";
  if (!observed.api && !options.from)
    print(`The API ${cause}, so workers and balancers are listed only if you gave them.`);
  print(`Wrote ${relative(process.cwd(), path)}. Check it, then run: pulumi preview`);
  return 0;
}
