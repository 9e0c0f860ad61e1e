import { dirname, relative } from "node:path";
import { selectStack, setSecret } from "../../clients/pulumi.ts";
import type { Problem } from "../../problem.ts";
import { parseDeclaration } from "../../spec/parse.ts";
import { projectAround } from "../../spec/project.ts";
import { stackFilePath } from "../../spec/stack-file.ts";
import { checkFolder, startProject } from "../init.ts";
import { schemaFrom } from "../package.ts";
import { print, warn } from "../print.ts";
import { readSettings } from "../stack.ts";
import { table } from "../table.ts";
import { type Access, beyond, commonTo } from "./access.ts";
import type { Listed } from "./ansible-hosts.ts";
import { type Contact, Contacts, type Meeting } from "./contacts.ts";
import { describeBlindSpot, findNodes, parseLogin } from "./find-nodes.ts";
import { inventoryAt, readListing, stackPath } from "./listing.ts";
import { StackFile } from "./stack-file.ts";
import { writeNodes } from "./write-nodes.ts";

export interface AdoptOptions extends Meeting {
  readonly stack: string;
  readonly identity?: string;
  readonly from?: string;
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

/** One problem for all the hosts that share it. */
function unusableLogins(listing: readonly Listed[]): Problem[] {
  return [...Map.groupBy(listing, ({ unusable }) => unusable?.found).values()].flatMap((hosts) => {
    const node = hosts.map(({ name, host }) => name ?? host).join(", ");
    return hosts[0]?.unusable ? [{ ...hosts[0].unusable, node }] : [];
  });
}

export async function adopt(logins: readonly string[], options: AdoptOptions): Promise<number> {
  const known = projectAround(process.cwd());
  const project = known ?? process.cwd();
  if (!known) checkFolder(project);
  const given = logins.map(parseLogin);
  const identity = beyond({ privateKeyPath: options.identity && stackPath(project, ".", options.identity) });
  const from = options.from && inventoryAt(options.from);
  const listing = (from ? readListing(from, project) : []).map((listed) => ({
    ...listed,
    access: beyond({ ...listed.access, ...identity }),
  }));
  warn(unusableLogins(listing));
  if (known) await selectStack(project, options.stack);
  const settings = known ? await readSettings(project, options.stack) : {};
  const declared = (settings.ssh ?? {}) as Access;
  const first = firstContacts(given, listing);
  const common = commonTo(first.filter(({ listed }) => listed).map(({ access }) => access));
  // Nodes that are not in this run depend on what the stack shares already, so that stays.
  const shared = { ...(listing.length === 0 && given[0]?.access), ...common, ...declared, ...identity };
  const existing = parseDeclaration({ ...settings, ssh: shared });
  const contacts = new Contacts(project, options, shared, existing);

  const observed = await findNodes(contacts, first, existing.spec.nodes.length > 0).finally(() => contacts.close());
  // Only now, so that a mistyped host leaves an empty folder empty.
  if (!known) {
    startProject(project);
    await selectStack(project, options.stack);
  }

  const path = stackFilePath(project, options.stack);
  const file = new StackFile(path);
  file.setAccess(["kubemend:ssh"], beyond(shared, declared));
  const rows = writeNodes(file, contacts.all, observed, existing, shared);
  // If the stack names the inventory on a host, this file is a copy of it.
  if (from && !existing.spec.inventory?.host) file.set(["kubemend:inventory"], stackPath(project, ".", from));
  file.nameSchema(schemaFrom(dirname(path), project));
  await file.save((key, value) => setSecret(project, options.stack, key, value));
  print(`\n${table([["NAME", "ADDRESS", "ROLES"], ...rows])}\n`);
  warn(Object.values(observed.noAccess).map(({ problem }) => problem));
  if (!observed.api && !options.from) print(describeBlindSpot(observed));
  print(`Wrote ${relative(process.cwd(), path)}. Check it, then run: pulumi preview`);
  return 0;
}
