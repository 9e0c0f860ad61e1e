import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readdress } from "../../../provider/formats/network/index.ts";
import { comment, forAll, gap, oneOf, quote, style } from "../support/arbitraries.ts";

const MASKS = { 16: "255.255.0.0", 24: "255.255.255.0", 25: "255.255.255.128" };

// The old and the new share a small stock of addresses, so that one's gateway may be the other's address.
const attachment = (network, prefixes) =>
  fc
    .record({
      subnet: oneOf(1, 11),
      hosts: fc.shuffledSubarray([1, 2, 11], { minLength: 2 }),
      prefix: oneOf(...prefixes),
      device: oneOf("eth1", "ens1"),
    })
    .map(({ subnet, hosts: [own, router], prefix, device }) => ({
      device,
      prefix,
      address: network(subnet, own),
      gateway: network(subnet, router),
    }));
const ipv4 = attachment((subnet, host) => `10.0.${subnet}.${host}`, [16, 24, 25]);
const ipv6 = attachment((subnet, host) => `fd00:${subnet}::${host}`, [56, 64]);

const SCRIPTS = "/etc/sysconfig/network-scripts";
const KEYFILE = "/etc/NetworkManager/system-connections/lan.nmconnection";

/** Each writes an interface's settings beside others that must stay: a second interface, a VLAN, a name server. */
const FORMATS = {
  netplan: ({ device, address, prefix, gateway }, { dns, quote: q, comment }) => ({
    "/etc/netplan/50.yaml": `network:\n  ethernets:\n    ${device}:${comment}\n      addresses:\n      - ${q}${address}/${prefix}${q}${comment}\n      nameservers: {addresses: ["${dns}"]}\n      routes:\n      - to: default\n        via: ${q}${gateway}${q}\n    eth11:\n      addresses: [10.0.1.111/24]\n      gateway4: ${dns}\n`,
  }),
  keyfile: ({ device, address, prefix, gateway }, { dns }) => ({
    [KEYFILE]: `[connection]\ninterface-name=${device}\n[ip]\naddress1=${address}/${prefix},${gateway}\naddress2=10.0.1.111/24\ndns=${dns};\n`,
  }),
  "keyfile with a gateway apart": ({ device, address, prefix, gateway }, { dns }) => ({
    [KEYFILE]: `[connection]\ninterface-name=${device}\n[ip]\ndns=${dns};\ngateway=${gateway}\naddress1=${address}/${prefix}\n`,
  }),
  ifupdown: ({ device, address, prefix, gateway }, { dns, gap }) => ({
    "/etc/network/interfaces": `auto ${device} eth11\niface ${device} inet static\n${gap}address${gap}${address}/${prefix}\n${gap}gateway${gap}${gateway}\n${gap}dns-nameservers ${dns}\niface eth11 inet static\n  address 10.0.1.111/24\n`,
  }),
  "ifupdown with a netmask": ({ device, address, prefix, gateway }, { gap }) => ({
    "/etc/network/interfaces.d/lan": `iface eth1.5 inet manual\niface ${device} inet static\n${gap}netmask${gap}${MASKS[prefix] ?? prefix}\n${gap}gateway ${gateway}\n${gap}address${gap}${address}\n`,
  }),
  ifcfg: ({ device, address, prefix, gateway }, { dns, quote: q, comment }) => ({
    [`${SCRIPTS}/ifcfg-lan`]: address.includes(":")
      ? `IPV6ADDR=${q}${address}/${prefix}${q}\nIPV6_DEFAULTGW=${q}${gateway}${q}\nDEVICE=${device}\nIPADDR=10.0.1.111\nPREFIX=24\n`
      : `PREFIX=${q}${prefix}${q}${comment}\nNETMASK=${q}${MASKS[prefix]}${q}\nDEVICE=${device}\nDNS1=${dns}\nIPADDR1=10.0.1.111\nPREFIX1=24\nIPADDR=${q}${address}${q}\n`,
    [`${SCRIPTS}/route-lan`]: `10.5.0.0/24 via ${gateway} dev ${device}\n`,
    [`${SCRIPTS}/ifcfg-other`]: "IPADDR=10.0.11.111\nPREFIX=24\n",
  }),
};

const change = oneOf(ipv4, ipv6).chain((one) => fc.record({ from: one, to: one }));

test.each(Object.entries(FORMATS))(
  "%s follows a change with every other byte kept, and the reverse undoes it",
  (_, write) =>
    forAll({ change, form: fc.record({ gap, quote, comment }), style }, ({ change: { from, to }, form, style }) => {
      const files = (settings) =>
        Object.fromEntries(
          Object.entries(write(settings, { ...form, dns: from.gateway })).map(([path, text]) => [path, style(text)]),
        );
      const followed = { ...files(from), ...readdress(files(from), { from, to }) };
      expect(followed).toEqual(files(to));
      // A name server at the host's own address is the host, and follows it.
      if (to.address !== from.gateway)
        expect({ ...followed, ...readdress(followed, { from: to, to: from }) }).toEqual(files(from));
    }),
);
