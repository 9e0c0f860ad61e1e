import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Host, type HostState } from "./host.ts";
import { inNamespace, Network } from "./network.ts";
import { PREFIX, RUNNING } from "./paths.ts";
import { attempt, type RunOptions } from "./process.ts";
import { reap } from "./reap.ts";

export interface NewHost extends Omit<HostState, "interfaces"> {
  address: string;
  /** A saved disk to start from, in place of a blank one. */
  saved?: string;
}

/** A switch and its hosts, with no knowledge of Kubernetes. Its state is in a file, so other processes can attach. */
export class Site {
  readonly folder: string;
  readonly network: Network;
  readonly hosts: Host[] = [];
  #state: { hosts: HostState[]; blocked: string[][] } = { hosts: [], blocked: [] };

  constructor(name: string) {
    this.folder = join(RUNNING, name);
    this.network = new Network(`${PREFIX}-${name}`);
  }

  async create() {
    mkdirSync(this.folder, { recursive: true });
    await this.network.create();
  }

  load() {
    this.#state = JSON.parse(readFileSync(join(this.folder, "site.json"), "utf8"));
    this.hosts.push(...this.#state.hosts.map((state) => new Host(this, state)));
  }

  save() {
    writeFileSync(join(this.folder, "site.json"), JSON.stringify(this.#state));
  }

  destroy() {
    return reap(this.network.id, this.folder);
  }

  host(name: string) {
    const host = this.hosts.find((host) => host.name === name);
    if (!host) throw new Error(`The lab has no host ${name}, only ${this.hosts.map((host) => host.name).join(", ")}.`);
    return host;
  }

  /** Adds hosts, powered off. */
  async install(additions: NewHost[]) {
    for (const { name, address, software, foreign } of additions) {
      if (this.hosts.some((host) => host.name === name)) throw new Error(`The lab has a host ${name} already.`);
      const state = { name, interfaces: [[address]], software, foreign };
      this.#state.hosts.push(state);
      this.hosts.push(new Host(this, state));
    }
    this.save();
    await Promise.all(additions.map(({ name, saved }) => this.host(name).insertDisk(saved)));
  }

  async powerOffAll() {
    await Promise.all(this.hosts.map((host) => host.powerOff()));
  }

  /** Boots every host that is off; those named get a new address. */
  async powerOnAll(addresses: Record<string, string> = {}) {
    const off = this.hosts.filter((host) => !host.isOn);
    const named = Object.keys(addresses).map((name) => this.host(name));
    await Promise.all([...new Set([...off, ...named])].map((host) => host.powerOn(addresses[host.name])));
  }

  /** Stops traffic between two groups of hosts, in addition to earlier partitions. The operator still reaches all. */
  partition(group: string[], others: string[]) {
    const pairs = group.flatMap((a) => others.map((b) => [this.host(a).name, this.host(b).name]));
    return this.#block([...this.#state.blocked, ...pairs]);
  }

  /** Ends all partitions, or those of one host. */
  heal(name?: string) {
    return this.#block(name ? this.#state.blocked.filter((pair) => !pair.includes(name)) : []);
  }

  /** The command line that runs a program where the operator sits: in the switch's namespace. */
  command(argv: string[]) {
    return inNamespace(this.network.switch, argv);
  }

  inside(argv: string[], options?: RunOptions) {
    return attempt(this.command(argv), options);
  }

  async #block(pairs: string[][]) {
    this.#state.blocked = pairs;
    this.save();
    await this.network.block(pairs);
  }
}
