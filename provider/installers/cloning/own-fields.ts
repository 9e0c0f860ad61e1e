// Where a sibling's address stands for the host that has the file, and where for a service that runs on the sibling.
import { apiPort } from "../../analyze/files/balancers.ts";
import { mapFor } from "../../analyze/files/context.ts";
import { hostServiceOf } from "../../analyze/host/services.ts";
import { addressesOf, type Cloning, siblingsIn } from "../../analyze/source-node.ts";
import { present, unique } from "../../collections.ts";
import { addressesIn, joinHostPort, mapAddresses } from "../../formats/address.ts";
import type { Change } from "../../formats/change.ts";
import { type Field, fieldsOf, NO_PROXY } from "../../formats/fields.ts";

/** What a program binds or gives out as its own address. `ETCD_LISTEN_PEER_URLS` and `bindAddress` are spelled like flags here. */
const OWN =
  /^((insecure-|healthz-|metrics-)?bind-address|address|(advertise|public)-address(-override)?|peer-advertise-ip|node-ip|(listen|(initial-)?advertise)-[a-z-]+-urls|initial-cluster|kubeadm\.kubernetes\.io\/.*advertise.*)$/;
/** The same for keepalived and kube-vip. */
const OWN_AT_ENDPOINT =
  /^((unicast|mcast)-src-ip|router-id|bindto|source-ip|bgp-(routerid|sourceip)|prometheus-server)$/;
/** A probe's target, and the member that a script dials. */
const USUALLY_OWN = /^(host|external-hostname|(etcdctl-)?endpoints?)$/;
/** These list all but the host itself, so the sibling and the newcomer change places. */
const PEERS = ["unicast_peer", "bgp_peers"];
const COMPONENT_SETTINGS = /\bkind"?: *["']?Kube(let|Proxy|Scheduler)Configuration\b/;

function asFlag(name: string): string {
  return name
    .replace(/^(--|ETCD_)/, "")
    .replace(/(?<=[a-z])(?=[A-Z])|_/g, "-")
    .toLowerCase();
}

function definitionsOf({ sourceNode }: Cloning): string[] {
  return Object.values(sourceNode.components).flatMap(({ definition }) => definition);
}

/** The variables that own fields are made from, as in `--listen-peer-urls=https://${IP}:2380`. */
function ownVariables(cloning: Cloning): string[] {
  return definitionsOf(cloning)
    .flatMap((path) => fieldsOf(cloning.sourceNode.files[path]?.content ?? ""))
    .flatMap(({ name, text }) => (OWN.test(asFlag(name)) && text.match(/(?<=\$[{(]?)\w+/g)) || []);
}

/** What its name says of a field. In a file that is only mounted, such as a webhook's or a cloud's, no name says anything. */
function byName(cloning: Cloning, path: string, content: string, { name, text }: Field): "own" | "usually" | undefined {
  const { cluster, node, sourceNode, sibling } = cloning;
  const flag = asFlag(name);
  if (COMPONENT_SETTINGS.test(content)) return OWN.test(flag) ? "own" : undefined;
  const isMounted = Object.values(sourceNode.components).some(({ files }) => files.includes(path));
  if (isMounted && !definitionsOf(cloning).includes(path)) return undefined;
  // In kube-vip's settings, `address` is the virtual one.
  if (name === "address") return undefined;
  if (OWN.test(flag) || OWN_AT_ENDPOINT.test(flag) || ownVariables(cloning).includes(name)) return "own";
  if (hostServiceOf(path)?.kind === "vip")
    return text.includes(joinHostPort(sibling.address, apiPort(cluster))) ? "usually" : undefined;
  return USUALLY_OWN.test(flag) || (flag === "master" && node.roles.includes("control-plane")) ? "usually" : undefined;
}

/** Whose addresses each other sibling has in the same field of the same file. */
function elsewhere(cloning: Cloning, path: string, name: string): { own: boolean; templates: boolean }[] {
  const { cluster, sourceNode, host } = cloning;
  const addresses = addressesOf(cluster, sourceNode);
  const others = siblingsIn(cluster).filter((one) => ![sourceNode.name, host.name].includes(one.name));
  return present(
    others.map((other) => {
      const content = mapAddresses(other.files[path]?.content ?? "", mapFor({ cluster, host: other, path }));
      const fields = fieldsOf(content).filter((field) => field.name === name);
      const held = fields.flatMap(({ text }) => addressesIn(text));
      const has = (some: readonly string[]): boolean => some.some((address) => held.includes(address));
      return fields.length > 0 ? { own: has(addressesOf(cluster, other)), templates: has(addresses) } : undefined;
    }),
  );
}

/** The named fields that hold one of these addresses. */
export function fieldsHolding(content: string, addresses: readonly string[]): Field[] {
  return fieldsOf(content).filter(({ name, text }) => name && addressesIn(text).some((one) => addresses.includes(one)));
}

/**
 * Gives the newcomer its address in its own fields. Any other field keeps the sibling's,
 * unless the other siblings show that each host has its own there.
 */
export function ownAddressChanges(cloning: Cloning, path: string, content: string): Change[] {
  const { cluster, node, sourceNode, sibling } = cloning;
  const addresses = addressesOf(cluster, sourceNode);
  const holding = fieldsHolding(content, addresses).filter(({ name }) => !PEERS.includes(name));
  const isOwn = (field: Field): boolean => {
    const named = byName(cloning, path, content, field);
    if (named === "own") return true;
    const others = elsewhere(cloning, path, field.name);
    if (others.some(({ templates }) => templates) || NO_PROXY.test(field.name)) return false;
    return named === "usually" || (others.length > 0 && others.every(({ own }) => own));
  };
  const fields = unique(holding.filter(isOwn).map(({ name }) => name));
  const map = Object.fromEntries(addresses.map((address) => [address, node.address]));
  // Its components dial their own host, which the proxy must not stand before. What runs on the sibling stays exempt too.
  const isExempt = holding.some(
    ({ name }) => NO_PROXY.test(name) && elsewhere(cloning, path, name).every(({ own }) => own),
  );
  return [
    { kind: "field-addresses", fields, map },
    { kind: "field-addresses", fields: PEERS, map: { ...map, [node.address]: sibling.address } },
    ...(isExempt ? [{ kind: "no-proxy", beside: sibling.address, address: node.address } as const] : []),
  ];
}
