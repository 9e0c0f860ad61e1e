import { relative, resolve } from "node:path";
import { present } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import { describeProblem, RepairError } from "../../problem.ts";
import { parseDeclaration } from "../../spec/parse.ts";
import { findProject } from "../../spec/project.ts";
import { readSettings, selectStack, stackFilePath } from "../stack.ts";
import { table } from "../table.ts";
import { type AdoptOptions, type Contact, Contacts } from "./contacts.ts";
import { Knowledge } from "./discover.ts";
import { StackFile } from "./stack-file.ts";
import { writeNodes } from "./write-nodes.ts";

export async function adopt(logins: readonly string[], options: AdoptOptions): Promise<number> {
  const project = findProject();
  const given = logins.map((login): Contact => {
    const [, user, host] = /^(?:(\w[\w.@-]*)@)?\[?(\w[\w.:-]*)\]?$/.exec(login) ?? [];
    if (!host || (host.includes(":") && !parseAddress(host))) {
      throw new RepairError(
        `"${login}" is not [USER@]HOST. Another port goes in kubemend:ssh.port, or in your SSH configuration.`,
      );
    }
    return { user, host, given: true };
  });
  await selectStack(project, options.stack);
  const path = stackFilePath(project, options.stack);
  const file = new StackFile(path);
  const settings = await readSettings(project, options.stack);
  const declared = (settings.ssh ?? {}) as { user?: string };
  const user = declared.user ?? given[0]?.user;
  const key = options.identity && resolve(options.identity.replace(/^~(?=\/)/, process.env.HOME ?? "~"));
  const privateKeyPath = key && (key.startsWith(`${project}/`) ? relative(project, key) : key);
  const shared = { ...declared, user, ...(privateKeyPath && { privateKeyPath }) };
  const existing = parseDeclaration({ ...settings, ssh: shared });
  const contacts = new Contacts(project, options, shared, existing);

  await contacts.meet(given);
  let facts = await contacts.read();
  for (;;) {
    const knowledge = new Knowledge(facts);
    const dialled = knowledge.endpointFloats || !facts.api ? [] : present([knowledge.endpointAddress]);
    const named = [...knowledge.missing().map(({ address }) => address), ...dialled];
    if (!(await contacts.meet(named.map((host) => ({ host, given: false }))))) break;
    facts = await contacts.read();
  }
  if (
    !Object.values(facts.hosts).some(({ distro, etcdData }) => distro ?? etcdData) &&
    existing.spec.nodes.length === 0
  ) {
    throw new RepairError(
      "none of these hosts is part of a kubeadm cluster. Give at least one master that still has its disk.",
    );
  }

  if (user) file.set(["kubemend:ssh", "user"], user);
  if (privateKeyPath) file.set(["kubemend:ssh", "privateKeyPath"], privateKeyPath);
  const rows = writeNodes(file, contacts, facts, existing.spec, user);
  file.save();
  console.log(`\n${table([["NAME", "ADDRESS", "ROLES"], ...rows])}\n`);
  for (const { problem } of Object.values(facts.noAccess)) console.log(`warning: ${describeProblem(problem)}`);
  if (!facts.api) console.log("The API is down, so workers and balancers are listed only if you gave them.");
  console.log(`Wrote ${relative(process.cwd(), path)}. Check it, then run: pulumi preview`);
  return 0;
}
