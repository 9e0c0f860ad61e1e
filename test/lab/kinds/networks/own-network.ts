// The ways in which a host sets up its own interface, each with the files that its owner would write.
import { lines } from "../../files.ts";
import { type Host, OWN_NETWORK } from "../../host.ts";
import { subnetGateway } from "../../network.ts";
import { packagesLayer } from "../../packages.ts";

export const networkManagers = () =>
  packagesLayer("networks", { install: ["netplan.io", "network-manager", "ifupdown"] });

async function netplan(host: Host) {
  await host.writeFile(
    "/etc/netplan/00-installer-config.yaml",
    lines(
      ["# Written by the installer.", "network:", "  version: 2", "  ethernets:", "    eth0:"],
      [`      addresses: [${host.address}/24]`, "      routes:", "        - to: default"],
      `          via: ${subnetGateway(host.address)}`,
    ),
  );
  await host.run("chmod 600 /etc/netplan/*.yaml");
}

async function networkManager(host: Host) {
  await host.writeFile("/etc/NetworkManager/conf.d/lab.conf", lines("[main]", "dns=none", "no-auto-default=*"));
  await host.writeFile(
    "/etc/NetworkManager/system-connections/wired.nmconnection",
    lines(
      ["[connection]", "id=wired", `uuid=${crypto.randomUUID()}`, "type=ethernet", "interface-name=eth0", ""],
      ["[ipv4]", `address1=${host.address}/24,${subnetGateway(host.address)}`, "method=manual", ""],
      ["[ipv6]", "method=ignore"],
    ),
  );
  await host.run("chmod 600 /etc/NetworkManager/system-connections/*; systemctl enable -q NetworkManager");
}

async function ifupdown(host: Host) {
  await host.writeFile(
    "/etc/network/interfaces",
    lines(
      ["auto lo", "iface lo inet loopback", "", "auto eth0", "iface eth0 inet static", `\taddress ${host.address}`],
      ["\tnetmask 255.255.255.0", `\tgateway ${subnetGateway(host.address)}`],
    ),
  );
  await host.run("systemctl enable -q networking");
}

const MANAGERS = { netplan, networkManager, ifupdown };

/** From its next boot on, the host gets its address from its own files. */
export async function useOwnNetwork(host: Host, manager: keyof typeof MANAGERS) {
  await MANAGERS[manager](host);
  await host.writeFile(OWN_NETWORK, "");
}
