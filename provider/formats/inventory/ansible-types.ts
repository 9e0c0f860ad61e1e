export interface Inventory {
  /** Each host has the variables of its own line; `host:port` gives `ansible_port`. */
  readonly groups: Record<string, { host: string; variables: Record<string, string> }[]>;
  /** By group. */
  readonly variables: Record<string, Record<string, string>>;
  readonly children: Record<string, string[]>;
}

export type InventoryEdit =
  | { op: "add"; group: string; host: string; variables?: Record<string, string>; childOf?: string }
  | { op: "drop"; host: string; group?: string }
  | { op: "move"; host: string; from: string; to: string }
  | { op: "put-last"; host: string; group: string }
  | { op: "set"; host: string; name: string; value: string; groups?: readonly string[] }
  | { op: "set-group-variable"; group: string; name: string; value: string };
