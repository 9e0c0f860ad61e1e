import { isIPv6 } from "node:net";
import { unique } from "../../collections.ts";
import { sameNetwork, subnetOf } from "../../formats/address.ts";
import type { Attachment, Readdressing } from "../../formats/network/format.ts";
import { type Script, sh } from "../../formats/shell.ts";

/** The routing table, and the two rules just before the main one, that keep the old address on the old gateway. */
const TABLE = 32700;
const RULES = [32700, 32701] as const;

const ipFor = ({ address }: Attachment): Script => (isIPv6(address) ? sh`ip -6` : sh`ip -4`);
const cidr = ({ address, prefix }: Attachment): string => `${address}/${prefix}`;

function changesGateway({ from, to }: Readdressing): boolean {
  return from.gateway !== undefined && (from.gateway !== to.gateway || from.device !== to.device);
}

/** Linux would go on using the old address as the source of new connections. These routes go before the host's own. */
function sourceRoutes({ from, to }: Readdressing): Script[] {
  const subnets = [to, ...(sameNetwork(to.address, from.address, from.prefix) ? [from] : [])];
  const targets = [
    ...unique(subnets.map(({ address, prefix }) => subnetOf(address, prefix))).map((subnet) => [subnet]),
    ...(to.gateway ? [["default", "via", to.gateway]] : []),
  ];
  const metric = isIPv6(to.address) ? 1 : 0;
  return targets.map((target) => sh`${target} dev ${to.device} src ${to.address} metric ${metric} proto boot`);
}

function addAddress(attachment: Attachment): Script {
  const { address, device } = attachment;
  return sh`
    ip link set dev ${device} up
    [ -n "$(ip -o addr show dev ${device} to ${address})" ] ||
      ip addr add ${cidr(attachment)} dev ${device} ${isIPv6(address) ? ["nodad"] : []}`;
}

function dropRules({ from }: Readdressing): Script {
  return sh`
    ${RULES.map((rule) => sh`${ipFor(from)} rule del pref ${rule} 2>/dev/null || true`)}
    ${ipFor(from)} route flush table ${TABLE} 2>/dev/null || true`;
}

/** A router may drop what comes from another subnet than its own. */
function keepOldGateway({ from, to }: Readdressing): Script {
  const source = sameNetwork(to.address, from.address, from.prefix)
    ? from.address
    : subnetOf(from.address, from.prefix);
  return sh`
    ${ipFor(from)} route replace default via ${from.gateway ?? ""} dev ${from.device} table ${TABLE}
    ${ipFor(from)} rule add pref ${RULES[0]} from ${source} lookup main suppress_prefixlength 0
    ${ipFor(from)} rule add pref ${RULES[1]} from ${source} lookup ${TABLE}`;
}

/** Adds the new address beside the old one, and prefers it. It may be repeated. */
export function attach(change: Readdressing): Script {
  const { from, to } = change;
  const ip = ipFor(to);
  // Without the first, the old address takes a new one in its subnet with it when it goes.
  const withinSubnet = sh`
    echo 1 >${`/proc/sys/net/ipv4/conf/${from.device}/promote_secondaries`}
    ip route replace table local local ${to.address} dev ${to.device} proto kernel src ${to.address}`;
  return sh`${[
    addAddress(to),
    isIPv6(to.address) ? sh`` : withinSubnet,
    dropRules(change),
    changesGateway(change) ? keepOldGateway(change) : sh``,
    ...sourceRoutes(change).map(
      (route) =>
        sh`said=$(${ip} route prepend ${route} 2>&1) || case $said in *exists*) ;; *) echo "$said" >&2; false;; esac`,
    ),
  ]}`;
}

export function undoAttach(change: Readdressing, keepAddress: boolean): Script {
  const { to } = change;
  return sh`${[
    ...sourceRoutes(change).map((route) => sh`${ipFor(to)} route del ${route}`),
    dropRules(change),
    keepAddress ? sh`` : sh`ip addr del ${cidr(to)} dev ${to.device}`,
  ]}`;
}

/** `destinations` are those of the other routes through the old gateway. */
export function detach(change: Readdressing, destinations: readonly string[]): Script {
  const { from, to } = change;
  const reroute = [
    ...destinations.map((target) => sh`${ipFor(to)} route replace ${target} via ${to.gateway ?? ""} dev ${to.device}`),
    sh`${ipFor(from)} route del default via ${from.gateway ?? ""} dev ${from.device} 2>/dev/null || true`,
  ];
  return sh`${[
    dropRules(change),
    ...(changesGateway(change) ? reroute : []),
    sh`ip addr del ${cidr(from)} dev ${from.device}`,
  ]}`;
}

export function undoDetach(change: Readdressing): Script {
  const { from } = change;
  const route = from.gateway ? sh`${ipFor(from)} route append default via ${from.gateway} dev ${from.device}` : sh``;
  return sh`${[addAddress(from), route, attach(change)]}`;
}

/** A manager that still knew the old settings would bring them back when the link next goes down and up. */
export function reloadManagers({ from, to }: Readdressing, netplan: boolean): Script {
  // networkd returns at once. It has taken over when our own routes are gone.
  const networkd = sh`
    netplan generate
    if systemctl -q is-active systemd-networkd; then
      networkctl reload || netplan apply
      tries=0
      while [ $tries -lt 30 ] && [ -n "$(${ipFor(to)} route show dev ${to.device} proto boot src ${to.address})" ]; do
        tries=$((tries + 1)); sleep 0.1
      done
    fi`;
  const activate = from.device === to.device ? sh`device reapply ${to.device}` : sh`-w 20 connection up "$profile"`;
  return sh`
    ${netplan ? networkd : sh``}
    if nmcli -t -f DEVICE,STATE device 2>/dev/null | grep -qxF -e ${`${from.device}:connected`}; then
      profile=$(nmcli -t -f UUID,DEVICE connection show --active | grep -e ${`:${from.device}$`} | cut -d: -f1)
      nmcli connection reload; nmcli ${activate}
    fi`;
}

export function describeAttachment({ address, prefix, device, gateway }: Attachment): string {
  return `${address}/${prefix} on ${device}${gateway ? ` via ${gateway}` : ""}`;
}
