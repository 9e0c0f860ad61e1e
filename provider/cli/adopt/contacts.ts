import { hostKeyFingerprint, presentedKey } from "../../clients/host-key.ts";
import { silenceIn } from "../../clients/ssh-dialling.ts";
import { commonest, present, sameItems } from "../../collections.ts";
import { poolFor } from "../../engine.ts";
import { joinHostPort } from "../../formats/address.ts";
import type { Host } from "../../model/host.ts";
import type { Observed } from "../../model/observed.ts";
import type { HostPool } from "../../observe/host-pool.ts";
import { explainLogin } from "../../observe/login-problem.ts";
import { observeNodes } from "../../observe/observe.ts";
import { describeRefusals, type Problem, RepairError, someOf } from "../../problem.ts";
import { type Declaration, parseDeclaration } from "../../spec/parse.ts";
import type { NodeSpec, Spec } from "../../spec/spec.ts";
import { confirm } from "../confirm.ts";
import { aside } from "../print.ts";
import { table } from "../table.ts";
import { type Access, beyond } from "./access.ts";
import type { Listed } from "./ansible-hosts.ts";

export interface Meeting {
  readonly acceptHostKeys?: boolean;
  /** Told what is under way, and with "" that nothing is. */
  readonly progress?: (text: string) => void;
}

/** A place to log in at. It goes by that place until it is known which node it is. */
export interface Contact {
  readonly host: string;
  /** What the command line or the installer's file says of its login. */
  readonly access: Access;
  readonly hostKey?: string;
  /** What ssh said, if it got no key. */
  readonly complaint?: string;
  /** It is on the command line, so it has to answer. */
  readonly given: boolean;
  readonly listed?: Listed;
}

/** Several hosts may be behind one address, each at its own port. */
export function placeOf({ host, access: { port = 22 } }: Contact): string {
  return port === 22 ? host : joinHostPort(host, port);
}

function isTwin(host: Host, other: Host): boolean {
  const addressesOf = ({ interfaces }: Host): string[] => interfaces.map(({ address }) => address);
  const sameAddresses = addressesOf(other).includes(host.name) || sameItems(addressesOf(host), addressesOf(other));
  return other.machineId === host.machineId && sameAddresses;
}

/** Adds a later reading of other hosts. An API server on an emptied etcd knows almost nothing, so the fuller view wins. */
function merge(known: Observed, found: Observed): Observed {
  return {
    ...((found.api?.nodes.length ?? -1) > (known.api?.nodes.length ?? -1) ? found : known),
    hosts: { ...known.hosts, ...found.hosts },
    members: { ...known.members, ...found.members },
    noAccess: { ...known.noAccess, ...found.noAccess },
  };
}

/** The places that adoption has tried to log in at. */
export class Contacts {
  readonly all: Contact[] = [];
  readonly #project: string;
  readonly #options: Meeting;
  readonly #shared: object;
  readonly #existing: Declaration;
  readonly #pools: HostPool[] = [];
  #readSoFar = 0;
  #cluster?: string;
  #observed?: Observed;

  constructor(project: string, options: Meeting, shared: object, existing: Declaration) {
    this.#project = project;
    this.#options = options;
    this.#shared = shared;
    this.#existing = existing;
  }

  /** A contact logs in as the stack says for the node with its key or address, and otherwise like the rest. */
  #declare(contacts: readonly Contact[]): Pick<Declaration, "spec" | "credentials"> {
    const base = parseDeclaration({ ssh: this.#shared, nodes: { any: { state: "absent" } } });
    const entries = contacts.map((contact) => {
      const { host, hostKey } = contact;
      const { password, sudoPassword, ...own } = contact.access;
      const known = this.#existing.spec.nodes.find(
        ({ login, address }) =>
          (hostKey && login.hostKey === hostKey) ||
          ((login.host ?? address) === host && (own.port === undefined || own.port === (login.port ?? 22))),
      );
      const [from, like] = known ? [this.#existing, known] : [base, base.spec.nodes[0] as NodeSpec];
      const login = { ...like.login, ...own, host, hostKey };
      const name = placeOf(contact);
      const node: NodeSpec = { ...like, name, address: host, absent: false, roles: ["control-plane"], login };
      const passwords = { ...from.credentials.passwords[like.name], ...beyond({ password, sudoPassword }) };
      return { node, passwords };
    });
    return {
      spec: { ...base.spec, nodes: entries.map(({ node }) => node) },
      credentials: {
        caKeys: [],
        passwords: Object.fromEntries(entries.map(({ node, passwords }) => [node.name, passwords])),
      },
    };
  }

  /** The places as nodes. Their roles are not known yet. */
  get spec(): Spec {
    return this.#declare(this.all).spec;
  }

  async #confirm(contacts: readonly Contact[]): Promise<void> {
    const fresh = contacts.filter(
      ({ hostKey }) => hostKey && !this.#existing.spec.nodes.some(({ login }) => login.hostKey === hostKey),
    );
    if (fresh.length === 0) return;
    const rows = fresh.map(({ hostKey = "", ...contact }) => [
      " ",
      placeOf(contact),
      hostKey.split(" ")[0] ?? "",
      hostKeyFingerprint(hostKey),
    ]);
    this.#options.progress?.("");
    aside(`New host keys:\n${table(rows)}`);
    if (this.#options.acceptHostKeys) return;
    if (!(await confirm("Trust them?", "Check the keys, then add --accept-host-keys.")))
      throw new RepairError("the host keys were not accepted, so nothing was written.");
  }

  /** Gets the host keys of places that were not tried yet, and has them accepted. Returns whether any answered. */
  async meet(wanted: readonly Contact[]): Promise<boolean> {
    const untried = wanted.filter(
      (contact, index) =>
        ![...this.all, ...wanted.slice(0, index)].some(
          (one) => placeOf(one) === placeOf(contact) || (!contact.listed && one.host === contact.host),
        ),
    );
    const { spec, credentials } = this.#declare(untried);
    if (untried.length > 0) this.#options.progress?.(`Connecting to ${someOf(untried.map(placeOf))}`);
    const keys = await Promise.all(
      spec.nodes.map(({ name, address, login }) =>
        presentedKey({
          login: { ...login, host: address },
          passwords: credentials.passwords[name] ?? {},
          project: this.#project,
        }),
      ),
    );
    const met = untried.map((contact, index): Contact => {
      const key = keys[index];
      return typeof key === "string" ? { ...contact, hostKey: key } : { ...contact, complaint: key?.message };
    });
    await this.#confirm(met);
    this.all.push(...met);
    return met.some(({ hostKey }) => hostKey);
  }

  #inspect(contacts: readonly Contact[]): Promise<Observed> {
    this.#options.progress?.(`Reading ${someOf(contacts.map(placeOf))}`);
    const pool = poolFor(this.#declare(contacts), this.#project);
    this.#pools.push(pool);
    return observeNodes(pool);
  }

  /** Spares a pool the logins that are open here, and a second wait for the hosts that were silent. */
  async handOver(pool: HostPool): Promise<void> {
    for (const node of pool.spec.nodes) {
      const host = node.login.host ?? node.address;
      const contact = this.all.find((one) => one.host === host && one.hostKey === node.login.hostKey);
      const holder = contact && this.#pools.findLast(({ hosts }) => placeOf(contact) in hosts);
      if (holder) pool.takeOver(node.name, holder, placeOf(contact));
      if (!contact?.complaint || !silenceIn(contact.complaint)) continue;
      const target = { login: { ...node.login, host }, passwords: {}, project: this.#project };
      pool.noAccess[node.name] = await explainLogin(node.name, contact.complaint, target, pool.spec.nodes);
    }
  }

  close(): void {
    for (const pool of this.#pools) pool.close();
  }

  /**
   * Reads the contacts that were met since the last call, and returns all that is known.
   * One that was not given is dropped if it is another cluster's, or a machine that we have already.
   */
  async read(): Promise<Observed> {
    const fresh = this.all.slice(this.#readSoFar).filter(({ given, hostKey }) => given || hostKey);
    this.#readSoFar = this.all.length;
    const read = await this.#inspect(fresh);
    const clusterOf = (contact: Contact): string | undefined => read.hosts[placeOf(contact)]?.cluster;
    const given = fresh.filter((contact) => contact.given);
    this.#cluster ??= commonest(present(given.map(clusterOf)))[0] ?? commonest(present(fresh.map(clusterOf)))[0];
    const foreign = fresh.filter((contact) => (clusterOf(contact) ?? this.#cluster) !== this.#cluster);
    const strangers = foreign.map((contact): Problem => ({
      node: placeOf(contact),
      found: "it belongs to another cluster than the other hosts.",
      remedy: "Leave it out.",
    }));
    const failures = given
      .map(placeOf)
      .map((place) => read.noAccess[place]?.problem ?? strangers.find(({ node }) => node === place));
    if (failures.some(Boolean)) throw new RepairError(describeRefusals(present(failures)));
    // The API that answered may have been the other cluster's.
    const misled = foreign.some((contact) => read.apiServers.includes(placeOf(contact)));
    const found = misled ? await this.#inspect(fresh.filter((contact) => !foreign.includes(contact))) : read;
    const observed = this.#observed ? merge(this.#observed, found) : found;
    const hosts = present(this.all.filter((one) => !foreign.includes(one)).map((one) => observed.hosts[placeOf(one)]));
    const ours = hosts.filter((host, index) => !hosts.slice(0, index).some((other) => isTwin(host, other)));
    const only = <T>(byName: Readonly<Record<string, T>>): Record<string, T> =>
      Object.fromEntries(Object.entries(byName).filter(([place]) => ours.some(({ name }) => name === place)));
    return (this.#observed = { ...observed, hosts: only(observed.hosts), members: only(observed.members) });
  }
}
