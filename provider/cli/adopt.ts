import { relative, resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { hostKeyFingerprint, scanHostKey } from "../clients/host-key.ts";
import { commonest, present } from "../collections.ts";
import { hostOf, parseAddress } from "../formats/address.ts";
import { describeProblem, describeRefusals, RepairError } from "../problem.ts";
import { type Declaration, parseDeclaration } from "../spec/parse.ts";
import { findProject } from "../spec/project.ts";
import type { NodeSpec, Spec } from "../spec/spec.ts";
import type { Facts, HostFacts } from "../survey/facts.ts";
import { inspect } from "../survey/inspect.ts";
import { Knowledge } from "./discover.ts";
import { StackFile } from "./stack-file.ts";
import { readSettings, selectStack, stackFilePath } from "./stack.ts";
import { table } from "./table.ts";

interface Options {
  readonly stack: string;
  readonly identity?: string;
  readonly acceptHostKeys?: boolean;
}

/** A place to log in at. It goes by that place until it is known which node it is. */
interface Contact {
  readonly host: string;
  readonly user?: string;
  readonly hostKey?: string;
  readonly given: boolean;
}

class Adoption {
  readonly contacts: Contact[] = [];
  readonly #project: string;
  readonly #options: Options;
  readonly #shared: object;
  readonly #existing: Declaration;

  constructor(project: string, options: Options, shared: object, existing: Declaration) {
    this.#project = project;
    this.#options = options;
    this.#shared = shared;
    this.#existing = existing;
  }

  /** A contact logs in as the stack says for the node with its key or address, and otherwise like the rest. */
  #declare(contacts: readonly Contact[]): Pick<Declaration, "spec" | "credentials"> {
    const base = parseDeclaration({ ssh: this.#shared, nodes: { any: { state: "absent" } } });
    const entries = contacts.map(({ host, user, hostKey }) => {
      const known = this.#existing.spec.nodes.find(
        ({ login, address }) => (hostKey && login.hostKey === hostKey) || (login.host ?? address) === host,
      );
      const [from, like] = known ? [this.#existing, known] : [base, base.spec.nodes[0] as NodeSpec];
      const login = { ...like.login, host, hostKey, user: user ?? like.login.user };
      const node: NodeSpec = { ...like, name: host, address: host, absent: false, roles: ["control-plane"], login };
      return { node, passwords: from.credentials.passwords[like.name] ?? {} };
    });
    return {
      spec: { ...base.spec, nodes: entries.map(({ node }) => node) },
      credentials: {
        caKeys: [],
        passwords: Object.fromEntries(entries.map(({ node, passwords }) => [node.name, passwords])),
      },
    };
  }

  async #confirm(contacts: readonly Contact[]): Promise<void> {
    const fresh = contacts.filter(
      ({ hostKey }) => hostKey && !this.#existing.spec.nodes.some(({ login }) => login.hostKey === hostKey),
    );
    if (fresh.length === 0) return;
    console.log(
      `New host keys:\n${table(fresh.map(({ host, hostKey = "" }) => [" ", host, hostKey.split(" ")[0] ?? "", hostKeyFingerprint(hostKey)]))}`,
    );
    if (this.#options.acceptHostKeys) return;
    if (!process.stdin.isTTY)
      throw new RepairError("there is no terminal to ask on. Check the keys, then add --accept-host-keys.");
    const prompt = createInterface(process.stdin, process.stdout);
    const answer = await prompt.question("Trust them? [y/N] ").finally(() => prompt.close());
    if (!/^y(es)?$/i.test(answer.trim()))
      throw new RepairError("the host keys were not accepted, so nothing was written.");
  }

  /** Gets the host keys of places that were not tried yet, and has them accepted. Returns whether any answered. */
  async meet(wanted: readonly Contact[]): Promise<boolean> {
    const untried = wanted.filter(
      ({ host }, index) => ![...this.contacts, ...wanted.slice(0, index)].some((one) => one.host === host),
    );
    const { spec, credentials } = this.#declare(untried);
    const keys = await Promise.all(
      spec.nodes.map(({ name, login }) =>
        scanHostKey({
          login: { ...login, host: name },
          passwords: credentials.passwords[name] ?? {},
          project: this.#project,
        }),
      ),
    );
    const met = untried.map((contact, index) => ({ ...contact, hostKey: keys[index] }));
    await this.#confirm(met);
    this.contacts.push(...met);
    return met.some(({ hostKey }) => hostKey);
  }

  /** Reads every contact. One that was only named is dropped if it is another cluster's, or a machine we have already. */
  async read(): Promise<Facts> {
    const reachable = this.contacts.filter(({ given, hostKey }) => given || hostKey);
    const facts = await inspect(this.#declare(reachable), this.#project, (found) => found);
    const given = reachable.filter((contact) => contact.given).map(({ host }) => host);
    const [cluster] = commonest(present(given.map((name) => facts.hosts[name]?.cluster)));
    const failures = given.flatMap((name) => {
      const foreign = facts.hosts[name]?.cluster && facts.hosts[name].cluster !== cluster;
      return (
        facts.noAccess[name]?.problem ??
        (foreign
          ? { node: name, found: "it belongs to another cluster than the other hosts.", remedy: "Leave it out." }
          : [])
      );
    });
    if (failures.length > 0) throw new RepairError(describeRefusals(failures));
    const hosts = present(reachable.map(({ host }) => facts.hosts[host]));
    const isTwin = (host: HostFacts, index: number): boolean =>
      hosts
        .slice(0, index)
        .some(
          (other) =>
            other.interfaces.some(({ address }) => address === host.name) && other.machineId === host.machineId,
        );
    const ours = hosts
      .filter((host, index) => (!host.cluster || host.cluster === cluster) && !isTwin(host, index))
      .map(({ name }) => name);
    const only = <T>(byName: Readonly<Record<string, T>>): Record<string, T> =>
      Object.fromEntries(Object.entries(byName).filter(([name]) => ours.includes(name)));
    return { ...facts, hosts: only(facts.hosts), members: only(facts.members) };
  }
}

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

function writeNodes(
  file: StackFile,
  adoption: Adoption,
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
    const contact = adoption.contacts.find((one) => one.host === host.name);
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

export async function adopt(logins: readonly string[], options: Options): Promise<number> {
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
  const adoption = new Adoption(project, options, shared, existing);

  await adoption.meet(given);
  let facts = await adoption.read();
  for (;;) {
    const knowledge = new Knowledge(facts);
    const dialled = knowledge.endpointFloats || !facts.api ? [] : present([knowledge.endpointAddress]);
    const named = [...knowledge.missing().map(({ address }) => address), ...dialled];
    if (!(await adoption.meet(named.map((host) => ({ host, given: false }))))) break;
    facts = await adoption.read();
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
  const rows = writeNodes(file, adoption, facts, existing.spec, user);
  file.save();
  console.log(`\n${table([["NAME", "ADDRESS", "ROLES"], ...rows])}\n`);
  for (const { problem } of Object.values(facts.noAccess)) console.log(`warning: ${describeProblem(problem)}`);
  if (!facts.api) console.log("The API is down, so workers and balancers are listed only if you gave them.");
  console.log(`Wrote ${relative(process.cwd(), path)}. Check it, then run: pulumi preview`);
  return 0;
}
