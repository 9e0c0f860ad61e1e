import { describe, expect, test } from "vitest";
import { readdress, settingsOf } from "../../../provider/formats/network/index.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const from = { device: "eth0", address: "10.0.1.2", prefix: 24, gateway: "10.0.1.1" };
const to = { device: "eth0", address: "10.8.2.2", prefix: 20, gateway: "10.8.0.1" };

const NETPLAN = "/etc/netplan/50-static.yaml";
const KEYFILE = "/etc/NetworkManager/system-connections/Wired connection 1.nmconnection";
const INTERFACES = "/etc/network/interfaces";
const IFCFG = "/etc/sysconfig/network-scripts/ifcfg-eth0";

// `<old|new>` marks all that may change.
const side = (text, index) => text.replace(/<(.*?)\|(.*?)>/g, (...match) => match[index]);

function expectEdit(files, change = { from, to }) {
  const version = (index) => Object.entries<string>(files).map(([path, text]) => [path, side(text, index)]);
  const changed = version(2).filter(([path, text]) => text !== side(files[path], 1));
  expect(readdress(Object.fromEntries(version(1)), change)).toEqual(Object.fromEntries(changed));
}

const SAMPLES = {
  "netplan with routes": [
    NETPLAN,
    `network:
  ethernets:
    eth1:
      addresses: [10.0.1.20/24]
      gateway4: 10.0.1.1
    eth0:
      addresses:
        - "<10.0.1.2/24|10.8.2.2/20>" # the cluster's
        - 2001:db8::2/64
      nameservers:
        addresses:
          - 10.0.1.1
      routes:
        - { to: default, via: <10.0.1.1|10.8.0.1> }
        - to: 10.5.0.0/24
          via: '<10.0.1.1|10.8.0.1>'
  version: 2
`,
  ],
  "netplan with a bond": [
    NETPLAN,
    "network:\n  bonds:\n    bond0:\n      addresses: [<10.0.1.2/24|10.8.2.2/20>]\n      gateway4: <10.0.1.1|10.8.0.1>\n",
  ],
  "a keyfile": [
    KEYFILE,
    "[ipv4]\naddress1=<10.0.1.2/24,10.0.1.1|10.8.2.2/20,10.8.0.1>\naddress2=10.0.1.20/24\ndns=10.0.1.1;\nroute1=10.5.0.0/24,<10.0.1.1|10.8.0.1>,5\n",
  ],
  "a keyfile without a prefix": [KEYFILE, "[ipv4]\ngateway=<10.0.1.1|10.8.0.1>\naddress1=<10.0.1.2|10.8.2.2/20>\n"],
  "an old keyfile": [KEYFILE, "[ipv4]\naddresses1=<10.0.1.2;24;10.0.1.1|10.8.2.2;20;10.8.0.1>;\n"],
  "interfaces with a netmask": [
    INTERFACES,
    `auto eth0 eth1
iface eth1 inet static
  address 10.0.1.20
  netmask 255.255.255.0
iface eth0 inet static
\taddress <10.0.1.2|10.8.2.2>
\tnetmask <255.255.255.0|255.255.240.0>
\tnetwork <10.0.1.0|10.8.0.0>
\tbroadcast <10.0.1.255|10.8.15.255>
\tdns-nameservers 10.0.1.1
\tup ip route add 10.5.0.0/24 via <10.0.1.1|10.8.0.1>
\tgateway <10.0.1.1|10.8.0.1>
`,
  ],
  "interfaces with a prefix": [`${INTERFACES}.d/eth0`, "iface eth0 inet static\n  address <10.0.1.2/24|10.8.2.2/20>\n"],
  "ifcfg with a netmask": [
    IFCFG,
    `TYPE="Ethernet"\nBOOTPROTO="static"\nDEVICE="eth0"\nIPADDR="<10.0.1.2|10.8.2.2>"\nDNS1=10.0.1.1\nGATEWAY="<10.0.1.1|10.8.0.1>"\nNETMASK=<255.255.255.0|255.255.240.0>\n`,
  ],
  "ifcfg with several addresses": [
    IFCFG,
    "IPADDR=10.0.1.20\nPREFIX=24\nIPADDR1=<10.0.1.2|10.8.2.2>\nPREFIX1='<24|20>'\nGATEWAY1=<10.0.1.1|10.8.0.1>\n",
  ],
};

describe.each(Object.entries(SAMPLES))("%s", (_, [path, text]) => {
  test.each(FILE_STYLES)("follows, with %s", (_, style) => expectEdit({ [path]: style(text) }));
});

test("a gateway in another file follows, but a backup copy does not", () => {
  expectEdit({
    [IFCFG]: "IPADDR=<10.0.1.2|10.8.2.2>\nPREFIX=<24|20>\n",
    [`${IFCFG}.bak`]: "IPADDR=10.0.1.2\n",
    "/etc/sysconfig/network": "NETWORKING=yes\nGATEWAY=<10.0.1.1|10.8.0.1>\n",
    "/etc/sysconfig/network-scripts/route-eth0": "10.5.0.0/24 via <10.0.1.1|10.8.0.1>\n",
  });
  expectEdit({
    [NETPLAN]: "network:\n  ethernets:\n    lan:\n      addresses: [<10.0.1.2/24|10.8.2.2/20>]\n",
    "/etc/netplan/60-route.yaml": "network:\n  ethernets:\n    lan:\n      gateway4: <10.0.1.1|10.8.0.1>\n",
  });
});

test("ifcfg that relied on a default netmask gets a prefix", () => {
  expect(readdress({ [IFCFG]: "IPADDR=10.0.1.2" }, { from, to })).toEqual({ [IFCFG]: "IPADDR=10.8.2.2\nPREFIX=20\n" });
});

test("the settings pass to another interface, and its VLANs stay", () => {
  const change = { from, to: { ...to, device: "ens192" } };
  const address = "<10.0.1.2/24|10.8.2.2/20>";
  expectEdit(
    {
      [INTERFACES]: `auto <eth0|ens192> eth0.5\niface <eth0|ens192> inet static\n address ${address}\niface eth0.5 inet manual\n`,
    },
    change,
  );
  expectEdit({ [NETPLAN]: `network:\n  ethernets:\n    <eth0|ens192>:\n      addresses: [${address}]\n` }, change);
  expectEdit({ [KEYFILE]: `[connection]\ninterface-name=<eth0|ens192>\n[ipv4]\naddress1=${address}\n` }, change);
});

test("IPv6 addresses follow in any spelling", () => {
  const change = {
    from: { device: "eth0", address: "2001:db8:1::2", prefix: 64, gateway: "2001:db8:1::1" },
    to: { device: "eth0", address: "2001:db8:2::2", prefix: 56, gateway: "2001:db8:2::1" },
  };
  const [address, gateway] = ["<2001:DB8:1:0::0002/64|2001:db8:2::2/56>", "<2001:db8:1:0::1|2001:db8:2::1>"];
  expectEdit({ [IFCFG]: `IPADDR=10.0.1.2\nPREFIX=24\nIPV6ADDR=${address}\nIPV6_DEFAULTGW=${gateway}\n` }, change);
  expectEdit({ [KEYFILE]: `[ipv6]\naddress1=${address},${gateway}\n` }, change);
  expectEdit(
    { [NETPLAN]: `network:\n  ethernets:\n    eth0:\n      addresses: ["${address}"]\n      gateway6: ${gateway}\n` },
    change,
  );
  expectEdit(
    {
      [INTERFACES]: `iface eth0 inet6 static\n address <2001:db8:1::2|2001:db8:2::2>\n netmask <64|56>\n gateway ${gateway}\n`,
    },
    change,
  );
});

test.each([
  [NETPLAN, "network:\n  ethernets:\n    eth0:\n      nameservers: {addresses: [10.0.1.2]}\n"],
  [NETPLAN, "network:\n\tethernets: {eth0: {addresses: [10.0.1.2/24]}}\n"],
  [KEYFILE, "[ipv4]\naddress1=10.0.1.20/24,10.0.1.2\n"],
  [INTERFACES, "iface eth0 inet dhcp\n#  address 10.0.1.2\n"],
  [IFCFG, "BOOTPROTO=dhcp\n#IPADDR=10.0.1.2\nDNS1=10.0.1.2\n"],
])("%s does not give an address that it only mentions", (path, text) => {
  expect(settingsOf({ [path]: text }, from)).toEqual([]);
});
