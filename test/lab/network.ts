import { existsSync } from "node:fs";
import { isIPv6 } from "node:net";
import { lines } from "./files.ts";
import { routesTo } from "./pod-network.ts";
import { attempt, run } from "./process.ts";

export const GATEWAY = "198.18.0.1";
const IPV6_GATEWAY = "2001:2::1";
export const withPrefix = (address: string) => `${address}/${isIPv6(address) ? 48 : 16}`;

// An IPv6 address is otherwise unusable for its first second.
const addAddress = (address: string, device: string) =>
  `address add ${withPrefix(address)} dev ${device}${isIPv6(address) ? " nodad" : ""}`;

/** The gateway of a /24, for hosts that set up their own network. The operator is in none of these subnets. */
export const subnetGateway = (address: string) => address.replace(/\d+$/, "254");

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
  readonly #quiet = new Set<string>();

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
    await ip(this.switch, addAddress(GATEWAY, "br0"), addAddress(IPV6_GATEWAY, "br0"));
    await setSysctls(this.switch, "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1");
    // A redirect would name a next hop that only the switch knows.
    await setSysctls(this.switch, "net.ipv4.conf.all.send_redirects=0", "net.ipv4.conf.br0.send_redirects=0");
  }

  async routePods(host: string, number: number) {
    const [{ address }] = JSON.parse(await run(["ip", "-n", this.namespace(host), "-json", "link", "show", "eth0"]));
    await ip(this.switch, ...routesTo(number, address));
  }

  /** Connects a host. `interfaces` holds the addresses of eth0, eth1 and so on. */
  async connect(host: string, interfaces: string[][]) {
    const namespace = this.namespace(host);
    await addNamespace(namespace);
    const ipv6 = isIPv6(interfaces.flat()[0]);
    await setSysctls(namespace, "net.ipv4.ip_forward=1", "net.ipv4.conf.all.promote_secondaries=1");
    if (ipv6) await setSysctls(namespace, "net.ipv6.conf.all.forwarding=1");
    for (const [index, addresses] of interfaces.entries()) await this.plug(host, index, addresses);
    // Old kubelets look for a cloud's metadata service at every start. Refused at once, that costs no 20 s.
    await ip(namespace, "route add unreachable 169.254.0.0/16");
    const firstInUse = interfaces.findIndex((addresses) => addresses.length > 0);
    await this.routeThrough(host, firstInUse, ipv6 ? IPV6_GATEWAY : GATEWAY);
  }

  /** Connects one of very many hosts: IPv6 would flood the others, and it is not told when addresses change. */
  async connectQuietly(host: string, address: string) {
    this.#quiet.add(this.namespace(host));
    await addNamespace(this.namespace(host));
    await setSysctls(this.namespace(host), "net.ipv6.conf.default.disable_ipv6=1");
    await this.plug(host, 0, []);
    await ip(this.namespace(host), addAddress(address, "eth0"));
  }

  /** Gives a host only cables, and makes the switch a router between 198.18.1.0/24 and 198.18.2.0/24. */
  async cable(host: string, interfaces: number) {
    await addNamespace(this.namespace(host));
    await setSysctls(this.namespace(host), "net.ipv4.ip_forward=1", "net.ipv4.conf.all.promote_secondaries=0");
    for (let index = 0; index < interfaces; index++) await this.plug(host, index, []);
    await ip(this.switch, ...[1, 2].map((net) => `address replace ${subnetGateway(`198.18.${net}.0`)}/32 dev br0`));
  }

  async routeThrough(host: string, index: number, gateway = GATEWAY) {
    await ip(this.namespace(host), `route replace default via ${gateway} dev eth${index}`);
  }

  async plug(host: string, index: number, addresses: string[]) {
    const port = `${host}.${index}`;
    const peer = `peer name eth${index} netns ${this.namespace(host)}`;
    await ip(this.switch, `link add ${port} type veth ${peer}`, `link set ${port} master br0 up`);
    await ip(this.namespace(host), `link set eth${index} up`);
    for (const address of addresses) await this.assign(host, index, address);
  }

  async assign(host: string, index: number, address: string) {
    await ip(this.namespace(host), addAddress(address, `eth${index}`));
    await this.forget(address);
  }

  /** The others may remember who had an address before. One that is just going off does not matter. */
  async forget(address: string) {
    const forget = (namespace: string) => attempt(["ip", "-n", namespace, "neighbour", "flush", "to", address]);
    const others = (await namespacesOf(this.id)).filter((namespace) => !this.#quiet.has(namespace));
    await Promise.all(others.map(forget));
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

const setSysctls = (namespace: string, ...settings: string[]) =>
  run(inNamespace(namespace, ["sysctl", "-w", ...settings]));

async function addNamespace(namespace: string) {
  await run(["ip", "netns", "add", namespace]);
  await ip(namespace, "link set lo up");
}
