import { Cluster } from "./cluster.ts";

export const NETPLAN = "/etc/netplan/01-static.yaml";
export const KEEPALIVED = "/etc/keepalived/keepalived.conf";

const networkAt = (address) => ({
  files: {
    [NETPLAN]: `network:\n  ethernets:\n    eth0:\n      addresses: [${address}/24]\n      gateway4: 10.0.1.254\n`,
  },
  devices: ["eth0", "eth1"],
  leased: [],
  routes: [{ destination: "default", gateway: "10.0.1.254", device: "eth0" }],
  taken: [],
  undoPending: false,
  holdsAddresses: false,
});

/** A cluster on paper whose stack may be ahead of its hosts. netplan sets up every host. */
export class MovingCluster extends Cluster {
  networks = Object.fromEntries(
    Object.entries<{ address: string }>(this.nodes).map(([name, { address }]) => [name, networkAt(address)]),
  );
  /** The nodes at whose declared address another machine answers. */
  contested: string[] = [];
  /** A master whose API server is not ready. */
  stoppedApi?: string;
  #keepalived = false;

  /** Declares new addresses, and changes no host. */
  ahead(addresses) {
    for (const [name, address] of Object.entries(addresses)) this.declare(name, { address });
    return this;
  }

  declareAll() {
    for (const name of Object.keys(this.nodes))
      this.ahead({ [name]: this.nodes[name].address.replace("10.0.1.", "10.0.2.") });
    return this;
  }

  addAddresses() {
    for (const name of Object.keys(this.nodes)) this.machines[name].addresses.push(this.nodes[name].address);
    return this;
  }

  /** The masters share an address, which master1 holds. If it is the endpoint's, the balancer goes. */
  withKeepalived(vip) {
    for (const { name } of this.members) {
      this.write(name, { [KEEPALIVED]: `vrrp_instance api {\n  virtual_ipaddress {\n    ${vip}/24\n  }\n}\n` });
    }
    this.machines.master1.addresses.push(vip);
    if (this.endpoint.startsWith(`${vip}:`)) delete this.nodes["lb"];
    this.#keepalived = true;
    return this;
  }

  observed() {
    const observed = super.observed();
    const keepalived = { active: this.#keepalived, enabled: false, files: [], environmentFiles: [] };
    const hosts = Object.entries<(typeof observed.hosts)[string]>(observed.hosts).map(([name, host]) => [
      name,
      {
        ...host,
        interfaces: host.interfaces.map((one) => ({ ...one, device: "eth0" })),
        units: { ...host.units, ...(KEEPALIVED in host.files && { keepalived }) },
      },
    ]);
    const behind = Object.keys(this.nodes).filter(
      (name) => !this.machines[name].addresses.includes(this.nodes[name].address),
    );
    const foundAt = Object.fromEntries(behind.map((name) => [name, this.machines[name].addresses[0]]));
    return {
      ...observed,
      hosts: Object.fromEntries(hosts),
      apiServers: observed.apiServers.filter((name) => name !== this.stoppedApi),
      network: { foundAt, contested: this.contested, hosts: this.networks },
    };
  }
}
