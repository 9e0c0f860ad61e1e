import type { Change } from "../formats/change.ts";
import type { Ledger, Link } from "../formats/ledger.ts";
import type { Service } from "../model/component.ts";
import type { Copy, FileEdit, Shipment, Template } from "../model/edits.ts";
import type { ResourceId } from "../model/resources.ts";
import type { Problem } from "../problem.ts";
import type { LiveAction } from "./live/actions.ts";
import type { ObjectAction } from "./object-actions.ts";
import type { SavedObject } from "./rollback/history.ts";

export interface NodeMarks {
  readonly cordon?: boolean;
  readonly labels: Readonly<Record<string, string | null>>;
  readonly addTaints: readonly string[];
  readonly dropTaints: readonly string[];
}

/** What a step does. It holds no key, token or file content. */
export type Action =
  | { readonly kind: "clear-leftovers"; readonly node: string }
  | { readonly kind: "back-up"; readonly node: string; readonly by: "snapshot" | "copy" }
  | { readonly kind: "record"; readonly ledger: Ledger }
  | {
      readonly kind: "edit";
      readonly node: string;
      readonly edits: readonly FileEdit[];
      /** By path, the links that a rollback puts back. */
      readonly links?: Readonly<Record<string, Link>>;
      readonly restart: readonly Service[];
      readonly disable: readonly string[];
      /** The host's member is serving, so the others must be able to do without it. */
      readonly guardQuorum: boolean;
      /** The servers that restart only because they were seen to be down. */
      readonly ifStillDown?: readonly string[];
      /** The files get a form that lasts only while a live move does. */
      readonly interim?: boolean;
    }
  | { readonly kind: "install"; readonly node: string; readonly copy: Copy }
  | { readonly kind: "provision"; readonly node: string; readonly shipment: Shipment }
  | { readonly kind: "update-inventory"; readonly changes: readonly Change[] }
  | { readonly kind: "restore-objects"; readonly saved: readonly SavedObject[] }
  | { readonly kind: "release-floating"; readonly node: string; readonly addresses: readonly string[] }
  | { readonly kind: "retire-member"; readonly node: string }
  | {
      readonly kind: "prepare-data";
      readonly node: string;
      readonly from: "survivor" | "snapshot";
      readonly template: Template;
      readonly name: string;
      readonly peerUrl: string;
    }
  | { readonly kind: "adopt-data"; readonly node: string; readonly dataDir: string; readonly walDir?: string }
  | {
      readonly kind: "reunite";
      readonly peerUrls: Readonly<Record<string, string>>;
      /** There is no quorum, so the members may need their old addresses to find each other. */
      readonly bridge: boolean;
    }
  | { readonly kind: "remove-member"; readonly id: string; readonly name: string; readonly liveOn?: string }
  | {
      readonly kind: "join-member";
      readonly node: string;
      readonly name: string;
      readonly peerUrl: string;
      readonly copy: Copy;
    }
  | { readonly kind: "await-api"; readonly node: string }
  | ObjectAction
  | LiveAction
  | {
      readonly kind: "distro";
      readonly distro: string;
      readonly node: string;
      /** Only its adapter knows the rest of a task. */
      readonly task: { readonly name: string };
    }
  | {
      readonly kind: "mark-node";
      readonly node: string;
      readonly marks: NodeMarks;
      /** Applied only to a Node that is not marked as a master yet. */
      readonly asMaster?: NodeMarks;
      readonly annotations: Readonly<Record<string, string>>;
    }
  | { readonly kind: "drain"; readonly node: string; readonly reachable: boolean; readonly cordon: readonly string[] }
  | { readonly kind: "delete-node"; readonly node: string }
  | { readonly kind: "prove"; readonly changed: boolean };

/** One line of the preview, under its resource. */
export interface Line {
  readonly resource: ResourceId;
  readonly text: string;
}

export type Step = Action & {
  /** Announced when the step starts. */
  readonly title: string;
  /** One visit to a host may serve several resources. */
  readonly lines: readonly Line[];
};

export type StepOf<Kind extends Action["kind"]> = Extract<Step, { kind: Kind }>;

/** The steps of a stage run in parallel. */
export type Stage = readonly Step[];

export interface Plan {
  /** What is wrong with the cluster. */
  readonly findings: readonly string[];
  readonly warnings: readonly Problem[];
  /** Input or facts that rule out any repair. */
  readonly refusals: readonly Problem[];
  /** Nothing is wrong with the stack, but `up` must wait for hosts that are off or have yet to move. */
  readonly holds: readonly Problem[];
  readonly stages: readonly Stage[];
  /** Resources that are removed and joined again. */
  readonly replaced: readonly ResourceId[];
  /** By node, the address that it had before, if it moves. */
  readonly movedFrom: Readonly<Record<string, string>>;
  readonly endpoint?: string;
  readonly caveat?: string;
}

export function step(action: Action, resource: ResourceId, text: string, details: readonly string[] = []): Step {
  const title = "node" in action ? `${action.node}: ${text}` : text;
  return {
    ...action,
    title,
    lines: [text, ...details.map((detail) => `  ${detail}`)].map((line) => ({ resource, text: line })),
  };
}

export function restartsService(one: Step, name: string): boolean {
  return one.kind === "edit" && one.restart.some((service) => service.name === name);
}
