import { createInterface } from "node:readline/promises";
import { hostKeyFingerprint, scanHostKey } from "../../clients/host-key.ts";
import { commonest, present } from "../../collections.ts";
import { describeRefusals, RepairError } from "../../problem.ts";
import { type Declaration, parseDeclaration } from "../../spec/parse.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import type { Facts, HostFacts } from "../../survey/facts.ts";
import { inspect } from "../../survey/inspect.ts";
import { table } from "../table.ts";

export interface AdoptOptions {
  readonly stack: string;
  readonly identity?: string;
  readonly from?: string;
  readonly acceptHostKeys?: boolean;
}

/** A place to log in at. It goes by that place until it is known which node it is. */
export interface Contact {
  readonly host: string;
  readonly user?: string;
  readonly hostKey?: string;
  readonly given: boolean;
}

/** The places that adoption has tried to log in at. */
export class Contacts {
  readonly all: Contact[] = [];
  readonly #project: string;
  readonly #options: AdoptOptions;
  readonly #shared: object;
  readonly #existing: Declaration;

  constructor(project: string, options: AdoptOptions, shared: object, existing: Declaration) {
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
      ({ host }, index) => ![...this.all, ...wanted.slice(0, index)].some((one) => one.host === host),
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
    this.all.push(...met);
    return met.some(({ hostKey }) => hostKey);
  }

  /** Reads every contact. One that was only named is dropped if it is another cluster's, or a machine we have already. */
  async read(): Promise<Facts> {
    const reachable = this.all.filter(({ given, hostKey }) => given || hostKey);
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
