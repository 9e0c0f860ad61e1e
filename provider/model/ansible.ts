import type { Inventory } from "../formats/inventory/ansible-types.ts";

export interface AnsibleState {
  /** It may hold passwords, so it never goes into a plan. */
  readonly inventory?: Inventory;
  /** Why there is no inventory. */
  readonly fault?: string;
  /** Playbooks, or `ansible-playbook` itself, that are not there. */
  readonly missing: readonly string[];
  /** A file in group_vars defines the node groups, and would override the inventory's. */
  readonly groupsDefinedApart: boolean;
  /** Each node group's node-config.yaml. */
  readonly groups: Readonly<Record<string, string>>;
  /** By master, what its DNS says of the nodes that have yet to join. */
  readonly answers: Readonly<Record<string, Readonly<Record<string, readonly string[]>>>>;
}
