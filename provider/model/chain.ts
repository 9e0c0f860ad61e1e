// A static pod runs only if the kubelet does, the kubelet only if the runtime does, and all of them only on a sound host.
import type { ComponentName } from "./component.ts";

export type ChainLink = "host" | "runtime" | ComponentName;

/** One link of one node's chain. */
export interface Part {
  readonly node: string;
  readonly link: ChainLink;
}

/** What a unit or a static pod has logged since its host booted, and since its files last changed. */
export interface Trace {
  /** For a unit: it was stopped on purpose, so its log says nothing about why it does not run. */
  readonly stopped?: boolean;
  /** In seconds. Missing if it has no process. */
  readonly age?: number;
  /** Its lines of errors, oldest first. */
  readonly errors: readonly string[];
}

export interface Dial {
  readonly from: string;
  readonly address: string;
  readonly port: number;
  /** The listed host that listens there, and the component that needs the connection, if any does. */
  readonly to?: string;
  readonly needs?: Part;
  readonly outcome: "open" | "refused" | "silent" | "unknown";
}

/** Read only on hosts where something does not work. */
export interface Chain {
  readonly traces: Readonly<Partial<Record<ChainLink, Trace>>>;
  readonly disks: readonly { readonly mount: string; readonly freeBytes: number; readonly freeInodes?: number }[];
  readonly dials: readonly Dial[];
  /** Why it could not be read. It is then empty. */
  readonly fault?: string;
}
