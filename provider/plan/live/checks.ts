import { isIPv6 } from "node:net";
import { isConfiguredIn } from "../../analyze/addresses/endpoint.ts";
import { apiPort } from "../../analyze/files/balancers.ts";
import { addressesIn, hostOf, isHostAddress, sameNetwork, splitHostPort, subnetOf } from "../../formats/address.ts";
import { subnetFields } from "../../formats/network/format.ts";
import { deviceName, nextHopsIn, OTHER_MANAGERS, settingsOf } from "../../formats/network/index.ts";
import { type Check, failures, listOf, type Problem } from "../../problem.ts";
import { listNames, withRole } from "../../spec/spec.ts";
import { balancersOf } from "./balancers.ts";
import { isOnLink, type AddressChange, type PendingMove, type InterfaceChange } from "./move.ts";
import { keepalivedFiles, virtualAddressesOf } from "./vips.ts";

const BY_HAND = "Give the host its new address yourself, or leave `network` out for it.";
const STAGE = "set `atNextBoot: true` under kubemend:network, which moves the hosts at their next boot";

const namesIn = (addressChanges: readonly AddressChange[]): string => listNames(addressChanges.map(({ node }) => node));

function subnetChecks({ node, change: { from, to } }: InterfaceChange): Check[] {
  if (!isIPv6(to.address) && to.prefix > 32) return [[true, `an IPv4 prefix cannot be ${to.prefix}.`, "Correct it."]];
  const subnet = subnetOf(to.address, to.prefix);
  const { network, broadcast } = subnetFields(to);
  const gateway = node.network?.gateway ?? from.gateway;
  return [
    [
      to.prefix < 31 && [network, broadcast].includes(to.address),
      `${to.address} is no host's address in ${subnet}.`,
      "Correct the address or the prefix.",
    ],
    [
      gateway !== undefined && !isOnLink(gateway, to.address, to.prefix),
      `the gateway ${gateway} is outside ${subnet}.`,
      node.network?.gateway ? "Correct the gateway or the prefix." : "Give the new `gateway` beside the prefix.",
    ],
    [gateway === to.address, `${gateway} is both its address and its gateway.`, "Correct one of them."],
  ];
}

function settingsChecks({ old, change: { from, to }, network }: InterfaceChange): Check[] {
  if (network.leased.includes(old)) {
    return [[true, `its address ${old} comes from DHCP or autoconfiguration.`, `Change it there. ${BY_HAND}`]];
  }
  const settings = settingsOf(network.files, from);
  const [other] = Object.entries(OTHER_MANAGERS).flatMap(([place, manager]) =>
    Object.entries(network.files)
      .filter(([path, content]) => path.startsWith(place) && addressesIn(content).includes(old))
      .map(([path]) => `${manager} (${path})`),
  );
  if (other) return [[true, `its address is set by ${other}, which kubemend cannot change.`, BY_HAND]];
  if (settings.length === 0) {
    const found = `no file of netplan, NetworkManager, ifupdown or ifcfg that is in use gives it ${old}.`;
    return [[settingsOf(network.files, to).length === 0, found, BY_HAND]];
  }
  const lacksGateway = !settings.some(({ text }) => nextHopsIn(text).includes(from.gateway ?? ""));
  return [
    [
      from.gateway !== to.gateway && lacksGateway,
      `its gateway ${from.gateway} is not set with its address in ${settings[0]?.path}.`,
      "Set it there, so that it can follow.",
    ],
  ];
}

/** Settings pass to another interface by its name, and only as a whole. */
function deviceChecks({ host, old, change: { from, to }, network }: InterfaceChange, isLive: boolean): Check[] {
  const settings = settingsOf(network.files, from);
  if (from.device === to.device || settings.length === 0) return [];
  const text = settings.map((section) => section.text).join("\n");
  const others = host.interfaces.filter(({ device, address }) => device === from.device && address !== old);
  const [inUse] = Object.entries(network.files).find(([, content]) => deviceName(to.device).test(content)) ?? [];
  const remedy = "Leave `interface` out, or move the settings yourself.";
  return [
    [isLive && !network.devices.includes(to.device), `it has no interface ${to.device}.`, "Correct `interface`."],
    [inUse !== undefined, `${to.device} has settings of its own in ${inUse}.`, remedy],
    [
      !deviceName(from.device).test(text) || /^[ \t]*(match:|mac-?address|HWADDR)/m.test(text),
      `${settings[0]?.path} does not pick ${from.device} by its name alone.`,
      remedy,
    ],
    [others.length > 0, `${from.device} also has ${listOf(others.map(({ address }) => address))}.`, remedy],
    [
      keepalivedFiles(host).some((content) => deviceName(from.device).test(content)),
      `keepalived is bound to ${from.device}.`,
      remedy,
    ],
  ];
}

/** The kernel drops a route whose gateway is no longer on the link. */
function routeChecks({ map }: PendingMove, { change: { from, to }, network }: InterfaceChange): Check[] {
  const stranded = network.routes
    .filter(({ device, gateway }) => device === from.device && ![from.gateway, to.gateway].includes(gateway))
    .filter(({ gateway }) => !(gateway in map) && sameNetwork(gateway, from.address, from.prefix))
    .filter(({ gateway }) => !sameNetwork(gateway, to.address, to.prefix));
  const routes = listOf(stranded.map(({ destination, gateway }) => `${destination} via ${gateway}`));
  return [
    [
      stranded.length > 0,
      `it would lose the routes whose gateways are in the old subnet: ${routes}.`,
      "Take them out or lead them through the default gateway, on the host and in its settings.",
    ],
  ];
}

function loginChecks({ cluster }: PendingMove, { node, old }: InterfaceChange): Check[] {
  const passing = cluster.spec.nodes.filter(({ login }) => login.jump?.host === old);
  return [
    [node.login.host === old, `its ssh.host is ${old}, which it is to lose.`, "Take ssh.host out."],
    [passing.length > 0, `${old} is the jump host of ${listNames(passing)}.`, "Log in by another way during the move."],
  ];
}

function takenAddresses({ cluster, waiting, blocked, interfaceChanges, vipMap }: PendingMove): Problem[] {
  const { network } = cluster.observed;
  const answered = interfaceChanges.flatMap((one) => one.network.taken);
  const remedy = "Choose a free address, or take that machine off it.";
  return [
    ...waiting
      .filter((one) => !blocked.includes(one))
      .filter(({ node }) => network?.contested.includes(node.name) || answered.includes(node.address))
      .map(({ node, old }) => ({
        node: node.name,
        found: `it is still at ${old}, and another machine answers at ${node.address}.`,
        remedy,
      })),
    ...Object.values(vipMap)
      .filter((address) => answered.includes(address))
      .map((address) => ({ found: `Another machine answers at ${address}, the new virtual address.`, remedy })),
  ];
}

/** A virtual address works only on the link whose subnet it lies in. */
function strandedVips({ map, interfaceChanges }: PendingMove): Problem[] {
  return interfaceChanges.flatMap(({ host, change: { from, to } }) =>
    virtualAddressesOf(host)
      .filter((vip) => sameNetwork(vip, from.address, from.prefix))
      .map((vip) => map[vip] ?? vip)
      .filter((vip) => !sameNetwork(vip, to.address, to.prefix))
      .map((vip) => ({
        found: `The virtual address ${vip} would be outside its hosts' new subnet.`,
        remedy: "Give it a new one in kubemend:endpoint, or under kubemend:moved if it is not the endpoint.",
      })),
  );
}

export function moveRefusals(move: PendingMove): Problem[] {
  const { interfaceChanges, mode, present, fit, obstacle } = move;
  const changes = interfaceChanges.length > 0 && (mode !== "next-boot" || present);
  const unfit = {
    found: "The cluster is not healthy as it stands, and a move would add to that.",
    remedy: "Declare the old addresses, and let `pulumi up` mend it first. Add and remove nodes in a run of their own.",
  };
  return [
    ...takenAddresses(move),
    ...strandedVips(move),
    ...interfaceChanges.flatMap((one) =>
      failures(one.node.name, [
        ...subnetChecks(one),
        ...settingsChecks(one),
        ...deviceChecks(one, mode !== "next-boot"),
        ...loginChecks(move, one),
        ...routeChecks(move, one),
      ]),
    ),
    ...(changes && !fit ? [unfit] : []),
    ...(changes && obstacle && mode !== "next-boot"
      ? [{ found: `This cluster cannot move while it runs: ${obstacle}.`, remedy: `Instead, ${STAGE}.` }]
      : []),
  ];
}

/** The plan is shown, but `up` has to wait. */
export function moveHolds({ cluster, waiting, blocked, interfaceChanges, mode, present }: PendingMove): Problem[] {
  const undoing = Object.entries(cluster.observed.network?.hosts ?? {})
    .filter(([, { undoPending }]) => undoPending)
    .map(([node]) => ({ node, found: "a timer is about to restore its network settings.", remedy: "Wait a minute." }));
  if (mode === "next-boot") {
    const found = "the other hosts have moved, and this has yet to.";
    return [...undoing, ...(present ? [] : [{ node: namesIn(waiting), found, remedy: "Reboot it." }])];
  }
  if (blocked.length > 0) {
    const found = "another node still has the new address, so this cannot be done without downtime.";
    const remedy = `Move through free addresses in two runs; or change the hosts while they are off; or ${STAGE}.`;
    return [...undoing, { node: namesIn(blocked), found, remedy }];
  }
  const unattended = waiting.filter(({ node }) => !interfaceChanges.some((one) => one.node === node));
  return [
    ...undoing,
    ...unattended.map(({ node, old }) => ({
      node: node.name,
      found: `it does not answer at ${node.address} yet, only at ${old}.`,
      remedy: "Give it the new one, or set kubemend:network to have that done. If it is a slip, correct its address.",
    })),
  ];
}

function downtimeWarnings({ cluster, addressChanges, interfaceChanges, vipMap }: PendingMove): Problem[] {
  const { spec, observed, endpoint = "" } = cluster;
  const masters = withRole(spec, "control-plane");
  const dialled = hostOf(endpoint);
  const restarts =
    Object.keys(vipMap).length > 0 ||
    addressChanges.some(({ node }) => node.address === dialled || masters.includes(node));
  const isDrained = balancersOf(cluster).length > 0;
  const isKeptAlive = Object.values(observed.hosts).some((host) => virtualAddressesOf(host).length > 0);
  const kept = addressChanges.filter(
    ({ node }) => node.roles.length > 0 && !interfaceChanges.some((one) => one.node === node),
  );
  const [pause] = [
    masters.length === 1 && `${masters[0]?.name} is the only master, so the API pauses while it restarts.`,
    masters.some(({ address }) => address === dialled) && "Clients dial one master, and pause while it restarts.",
    isHostAddress(dialled) &&
      !isKeptAlive &&
      isConfiguredIn(observed, dialled, "vip") &&
      "The endpoint pauses until its address fails over.",
    !isDrained &&
      !(isKeptAlive && splitHostPort(endpoint)?.port === apiPort(cluster)) &&
      "No listed host runs a balancer that can be drained, so requests fail until yours notices a restart.",
  ].filter((text) => text !== false);
  const hasOutsideEtcd = addressChanges.some(
    ({ node, host }) => node.roles.includes("etcd") && host.components.etcd?.unit,
  );
  return [
    ...(restarts && pause ? [{ found: pause }] : []),
    ...(hasOutsideEtcd ? [{ found: "A request that is at an etcd member when that restarts can fail." }] : []),
    ...Object.entries(vipMap).map(([old, next]) => ({
      found: `${old} answers until the cluster has followed to ${next}.`,
      remedy: "Point other clients there when the run says that it is up.",
    })),
    ...failures(namesIn(kept), [
      [
        kept.length > 0,
        "the old address stays, and connections go on using it.",
        "To be rid of it, change the network settings and reboot one host at a time: deleting it can cost etcd its quorum.",
      ],
    ]),
  ];
}

export function moveWarnings(move: PendingMove): Problem[] {
  const { mode, interfaceChanges, present } = move;
  const staged = {
    node: namesIn(interfaceChanges),
    found: "the new address takes effect at the next boot, and the cluster is down from then on.",
    remedy: "Once all have booted, run `pulumi up` again.",
  };
  return [...(mode === "live" ? downtimeWarnings(move) : []), ...(mode === "next-boot" && present ? [staged] : [])];
}
