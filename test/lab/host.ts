import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { personalise } from "./blank.ts";
import { containerExists, inContainer, killContainer, limitContainer, startContainer } from "./container.ts";
import { copyDisk, destroyDisks, mountDisk } from "./disk.ts";
import { inNamespace, ip, withPrefix } from "./network.ts";
import { bash, run, type RunOptions } from "./process.ts";
import type { Site } from "./site.ts";
import { waitFor } from "./wait.ts";

/** A host with this file gets no address from the lab: its own files set up its interfaces. */
export const OWN_NETWORK = "/etc/lab-own-network";

/** What a blank host has installed. */
export interface Software {
  layers: string[];
  /** A disk that holds only the images. */
  disk?: string;
  /** What the host has after a wipe, if that is less. */
  reinstalled?: Software;
}

export interface HostState {
  name: string;
  /** The addresses of eth0, eth1 and so on. They come from outside, as from DHCP, unless the host has OWN_NETWORK. */
  interfaces: string[][];
  software: Software;
  /** Its disk comes from another cluster. */
  foreign?: boolean;
}

export class Host {
  readonly name: string;
  readonly disk: string;
  /** The host's files as the machine sees them, also while it is off. Absolute links in it lead astray. */
  readonly root: string;
  readonly #id: string;
  readonly #site: Site;
  readonly #state: HostState;

  constructor(site: Site, state: HostState) {
    this.name = state.name;
    this.disk = join(site.folder, "hosts", state.name);
    this.root = join(this.disk, "root");
    this.#id = site.network.namespace(state.name);
    this.#site = site;
    this.#state = state;
  }

  get address() {
    return this.#state.interfaces.flat()[0];
  }

  get isOn() {
    return containerExists(this.#id);
  }

  get isForeign() {
    return this.#state.foreign === true;
  }

  hostKey() {
    return readFileSync(join(this.root, "etc/ssh/ssh_host_ed25519_key.pub"), "utf8").trim();
  }

  has(path: string) {
    return existsSync(join(this.root, path));
  }

  /** The command line that runs a program as root on the host. While the host is off, it sees only the disk. */
  command(argv: string[]) {
    return this.isOn
      ? inContainer(this.#id, argv)
      : ["unshare", "--net", "--pid", "--fork", "chroot", this.root, ...argv];
  }

  /** The command line that runs one of the machine's programs in the host's network, leaving no trace on its disk. */
  inNetwork(argv: string[]) {
    return inNamespace(this.#id, argv);
  }

  /** Runs a script under `bash -euo pipefail` and returns its standard output; throws if it fails. */
  run(script: string, options?: RunOptions) {
    return run(this.command(bash(script)), options);
  }

  readFile(path: string) {
    return run(this.command(["cat", path]));
  }

  async writeFile(path: string, input: string | Buffer) {
    await run(this.command(bash(`mkdir -p "$(dirname "$1")"; cat >"$1"`, path)), { input });
  }

  /** Gives the host a copy of a saved disk, or a blank one. */
  async insertDisk(saved?: string) {
    const { layers, disk } = this.#state.software;
    const original = saved ?? disk;
    if (original) await copyDisk(original, this.disk);
    await mountDisk(this.disk, layers);
    if (!saved) await personalise(this.root, this.name, this.#site.hosts);
  }

  /** Boots, with only the given address if there is one, and waits for sshd. */
  async powerOn(address?: string) {
    if (this.isOn) throw new Error(`${this.name} is on already.`);
    if (address) this.#setInterfaces([[address]]);
    const { network } = this.#site;
    if (this.has(OWN_NETWORK)) {
      await network.cable(this.name, this.#state.interfaces.length);
      await network.forget(this.address);
    } else {
      await network.connect(this.name, this.#state.interfaces);
    }
    await network.routePods(this.name, this.#site.hosts.indexOf(this) + 1);
    await startContainer(this.#id, this.disk);
    const connect = inNamespace(this.#site.network.switch, ["timeout", "1", ...bash(`: </dev/tcp/${this.address}/22`)]);
    await waitFor(`sshd on ${this.name}`, () => run(connect), { seconds: 60, pause: 100 });
  }

  /** Cuts the power: nothing shuts down. */
  async powerOff() {
    if (this.isOn) await killContainer(this.#id);
    await this.#site.network.disconnect(this.name, this.#state.interfaces.length);
  }

  async reboot(address?: string) {
    await this.powerOff();
    await this.powerOn(address);
  }

  /** Reinstalls the host and boots it. */
  async wipe(address?: string) {
    await this.powerOff();
    this.#state.foreign = false;
    this.#state.software = this.#state.software.reinstalled ?? this.#state.software;
    this.#setInterfaces([[address ?? this.address]]);
    await destroyDisks(this.disk);
    await this.insertDisk();
    await this.powerOn();
  }

  /** Tells the lab where a host that sets up its own network is to be found from now on. */
  expectAt(address: string) {
    this.#setInterfaces([[address], ...this.#state.interfaces.slice(1)]);
  }

  /** Adds an interface without an address to a running host. */
  async addSpareInterface() {
    await this.#site.network.plug(this.name, this.#state.interfaces.length, []);
    this.#setInterfaces([...this.#state.interfaces, []]);
  }

  /** Adds an address to eth0 of a running host. */
  async addAddress(address: string) {
    const [first, ...others] = this.#state.interfaces;
    await this.#site.network.assign(this.name, 0, address);
    this.#setInterfaces([[...first, address], ...others]);
  }

  /** Takes an address from a running host. If it was `address`, the next one takes its place. */
  async removeAddress(address: string) {
    const index = this.#state.interfaces.findIndex((addresses) => addresses.includes(address));
    await ip(this.#id, `address delete ${withPrefix(address)} dev eth${index}`);
    this.#setInterfaces(this.#state.interfaces.map((addresses) => addresses.filter((other) => other !== address)));
  }

  /** Adds an interface to a running host. With the default route, until the next boot, it misleads autodetection. */
  async addInterface(address: string, { defaultRoute = false } = {}) {
    const index = this.#state.interfaces.length;
    await this.#site.network.plug(this.name, index, [address]);
    this.#setInterfaces([...this.#state.interfaces, [address]]);
    if (defaultRoute) await this.#site.network.routeThrough(this.name, index);
  }

  /** Lasts until the next call or boot. */
  limitProcessor(limit?: { milliseconds: number; every: number }) {
    return limitContainer(this.#id, limit);
  }

  /** Cuts the host off from all other hosts. The operator still reaches it. */
  isolate() {
    const others = this.#site.hosts.filter((host) => host !== this).map((host) => host.name);
    return this.#site.partition([this.name], others);
  }

  rejoin() {
    return this.#site.heal(this.name);
  }

  #setInterfaces(interfaces: string[][]) {
    this.#state.interfaces = interfaces;
    this.#site.save();
  }
}
