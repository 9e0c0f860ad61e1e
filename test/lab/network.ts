import { existsSync } from "node:fs";
import { lines } from "./files.ts";
import { attempt, run } from "./process.ts";

const GATEWAY = "198.18.0.1";
export const withPrefix = (address: string) => `${address}/16`;

export const inNamespace = (namespace: string, argv: string[]) => ["nsenter", `--net=/run/netns/${namespace}`, ...argv];

export const ip = (namespace: string, ...commands: string[]) =>
  run(["ip", "-n", namespace, "-batch", "-"], { input: lines(commands) });

export async function namespacesOf(prefix: string) {
  const names = (await run(["ip", "netns", "list"])).match(/^\S+/gm) ?? [];
  return names.filter((name) => name.startsWith(`${prefix}-`));
}

/** A bridge in a namespace that has no way out. Each host has a namespace too, and a port for each interface. */
export class Network {
  readonly id: string;
  readonly switch: string;

  constructor(id: string) {
    this.id = id;
    this.switch = this.namespace("switch");
  }

  namespace(host: string) {
    return `${this.id}-${host}`;
  }

  async create() {
    await addNamespace(this.switch);
    // Without an address of its own, the bridge would take a port's and lose it when that host goes off.
    await ip(this.switch, "link add br0 address 02:00:00:00:00:01 type bridge", "link set br0 up");
    await ip(this.switch, `address add ${withPrefix(GATEWAY)} dev br0`);
  }

  /** Connects a host. `interfaces` holds the addresses of eth0, eth1 and so on. */
  async connect(host: string, interfaces: string[][]) {
    const namespace = this.namespace(host);
    await addNamespace(namespace);
    const settings = ["net.ipv4.ip_forward=1", "net.ipv4.conf.all.promote_secondaries=1"];
    await run(inNamespace(namespace, ["sysctl", "-w", ...settings]));
    for (const [index, addresses] of interfaces.entries()) await this.plug(host, index, addresses);
    // Old kubelets look for a cloud's metadata service at every start. Refused at once, that costs no 20 s.
    await ip(namespace, "route add unreachable 169.254.0.0/16");
    const firstInUse = interfaces.findIndex((addresses) => addresses.length > 0);
    await this.routeThrough(host, firstInUse);
  }

  async routeThrough(host: string, index: number) {
    await ip(this.namespace(host), `route replace default via ${GATEWAY} dev eth${index}`);
  }

  async plug(host: string, index: number, addresses: string[]) {
    const port = `${host}.${index}`;
    const peer = `peer name eth${index} netns ${this.namespace(host)}`;
    await ip(this.switch, `link add ${port} type veth ${peer}`, `link set ${port} master br0 up`);
    await ip(this.namespace(host), `link set eth${index} up`);
    for (const address of addresses) await this.assign(host, index, address);
  }

  async assign(host: string, index: number, address: string) {
    await ip(this.namespace(host), `address add ${withPrefix(address)} dev eth${index}`);
    // The others may remember who had the address before. One that is just going off does not matter.
    const forget = (namespace: string) => attempt(["ip", "-n", namespace, "neighbour", "flush", "to", address]);
    await Promise.all((await namespacesOf(this.id)).map(forget));
  }

  async disconnect(host: string, interfaces: number) {
    if (!existsSync(`/run/netns/${this.namespace(host)}`)) return;
    // The kernel frees a namespace's links late, and the next boot needs their names.
    await ip(this.switch, ...Array.from({ length: interfaces }, (_, index) => `link delete ${host}.${index}`));
    await run(["ip", "netns", "delete", this.namespace(host)]);
  }

  /** Drops all traffic between the two hosts of each pair, and no other. The switch still reaches everyone. */
  async block(pairs: string[][]) {
    const drop = (from: string, to: string) => `iifname "${from}.*" oifname "${to}.*" drop`;
    const rules = pairs.flatMap(([a, b]) => [drop(a, b), drop(b, a)]);
    const table = ["table bridge lab {", "chain forward {", "type filter hook forward priority 0", ...rules, "}", "}"];
    await run(inNamespace(this.switch, ["nft", "-f", "-"]), { input: lines("flush ruleset", table) });
  }
}

async function addNamespace(namespace: string) {
  await run(["ip", "netns", "add", namespace]);
  await ip(namespace, "link set lo up");
}
