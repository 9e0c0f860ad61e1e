import { type AddressMap, mapAddresses } from "./address.ts";
import { asVrrpBackup, editBackends, editVrrpPeers, type ListChange } from "./balancer.ts";
import { addToNoProxy, mapFields } from "./fields.ts";
import { dropFlag, setFlag, setKey } from "./flags.ts";
import { withoutSwap } from "./fstab.ts";
import { addHostsBlock, editHosts, type HostsEntry, type Markers, moveHosts, pointName } from "./hosts-file.ts";
import type { InventoryEdit } from "./inventory/ansible-types.ts";
import { editInventory } from "./inventory/ansible.ts";
import { editKubeKeyConfig, type KubeKeyEdit } from "./inventory/kubekey.ts";
import { setServer } from "./kubeconfig.ts";
import { followAllowedAddresses, followBgpPeers, followEtcdEndpoints, type NodeChanges } from "./node-changes.ts";
import { setSetting } from "./settings.ts";
import { quotable } from "./text.ts";

/** Signs the file's certificate again, for the same key unless `newKeyAt` names the file that holds a new one. */
export interface Signing {
  readonly kind: "sign";
  readonly authority: string;
  readonly names: readonly string[];
  readonly commonName?: string;
  readonly newKeyAt?: string;
  /** When the CA is to end, if this run extends it. */
  readonly authorityUntil?: number;
}

/** One change to a file, as plain data that holds none of the file's content. */
export type Change =
  | { readonly kind: "addresses"; readonly map: AddressMap }
  | { readonly kind: "field-addresses"; readonly fields: readonly string[]; readonly map: AddressMap }
  | { readonly kind: "no-proxy"; readonly beside: string; readonly address: string }
  | { readonly kind: "server"; readonly url: string; readonly cluster?: string }
  | { readonly kind: "flag"; readonly name: string; readonly value?: string }
  | { readonly kind: "setting"; readonly name: string; readonly value: string }
  | { readonly kind: "move-hosts"; readonly map: AddressMap; readonly known: Readonly<Record<string, string>> }
  | {
      readonly kind: "list-hosts";
      readonly add: readonly HostsEntry[];
      readonly drop: readonly HostsEntry[];
      readonly peers?: readonly string[];
    }
  | {
      readonly kind: "hosts-block";
      readonly markers: Markers;
      readonly entries: readonly HostsEntry[];
      readonly comment?: string;
    }
  | { readonly kind: "point-name"; readonly name: string; readonly address: string }
  | { readonly kind: "key"; readonly name: string; readonly value: string }
  | { readonly kind: "rename"; readonly from: string; readonly to: string }
  | { readonly kind: "etcd-endpoints"; readonly nodeChanges: NodeChanges }
  | { readonly kind: "allowed-addresses"; readonly nodeChanges: NodeChanges }
  | { readonly kind: "bgp-peers"; readonly own: string; readonly nodeChanges: NodeChanges }
  | { readonly kind: "inventory"; readonly edits: readonly InventoryEdit[] }
  | { readonly kind: "kubekey-config"; readonly edit: KubeKeyEdit }
  | { readonly kind: "backends"; readonly port: number; readonly nodeList: ListChange }
  | { readonly kind: "vrrp-peers"; readonly nodeList: ListChange }
  | { readonly kind: "vrrp-backup"; readonly device: string }
  | { readonly kind: "no-swap" }
  | { readonly kind: "set-aside" }
  /** Replaces the copies of a CA that end before `notAfter`. */
  | { readonly kind: "extend-authority"; readonly authority: string; readonly notAfter: number }
  | Signing;

function applyChange(content: string, change: Change): string {
  switch (change.kind) {
    case "addresses":
      return mapAddresses(content, change.map);
    case "field-addresses":
      return mapFields(content, change.fields, change.map);
    case "no-proxy":
      return addToNoProxy(content, change.beside, change.address);
    case "server":
      return setServer(content, change.url, change.cluster);
    case "flag":
      return change.value === undefined ? dropFlag(content, change.name) : setFlag(content, change.name, change.value);
    case "setting":
      return setSetting(content, change.name, change.value);
    case "move-hosts":
      return moveHosts(content, change.map, change.known);
    case "list-hosts":
      return editHosts(content, change.add, change.drop, change.peers);
    case "hosts-block":
      return addHostsBlock(content, change.markers, change.entries, change.comment);
    case "point-name":
      return pointName(content, change.name, change.address);
    case "key":
      return setKey(content, change.name, change.value);
    case "rename":
      return content.replaceAll(change.from, () => quotable(change.to));
    case "etcd-endpoints":
      return followEtcdEndpoints(content, change.nodeChanges);
    case "allowed-addresses":
      return followAllowedAddresses(content, change.nodeChanges);
    case "bgp-peers":
      return followBgpPeers(content, change.own, change.nodeChanges);
    case "inventory":
      return editInventory(content, change.edits);
    case "kubekey-config":
      return editKubeKeyConfig(content, change.edit);
    case "backends":
      return editBackends(content, change.port, change.nodeList);
    case "vrrp-peers":
      return editVrrpPeers(content, change.nodeList);
    case "vrrp-backup":
      return asVrrpBackup(content, change.device);
    case "no-swap":
      return withoutSwap(content);
    case "set-aside":
    case "extend-authority":
    case "sign":
      return content;
  }
}

/** Applies the changes that need neither a CA key nor a host. */
export function applyTextChanges(content: string, changes: readonly Change[]): string {
  return changes.reduce(applyChange, content);
}
