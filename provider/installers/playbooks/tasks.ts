import type { Machine } from "../../formats/balancer.ts";
import type { HostsEntry } from "../../formats/hosts-file.ts";
import type { Part } from "../../model/component.ts";
import { ownerOf } from "../../model/resources.ts";
import { type Step, step } from "../../plan/step.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import type { KubeletArguments } from "./configs.ts";
import type { Edit, Group } from "./inventory.ts";
import { OKD } from "./layout.ts";

export const PLAYBOOKS = {
  nodes: "playbooks/openshift-node/scaleup.yml",
  masters: "playbooks/openshift-master/scaleup.yml",
  etcd: "playbooks/openshift-etcd/scaleup.yml",
  uninstall: "playbooks/adhoc/uninstall.yml",
} as const;

/** What OKD's own steps do, as plain data. */
export type Task =
  | {
      readonly name: "set-names";
      readonly hostname?: string;
      readonly hosts: readonly HostsEntry[];
      readonly nameservers: readonly string[];
      readonly records: {
        readonly files: readonly string[];
        readonly add: readonly Machine[];
        readonly drop: readonly string[];
      };
    }
  | { readonly name: "check-names"; readonly address: string }
  | { readonly name: "edit-inventory"; readonly edits: readonly Edit[] }
  /** `staged` is all that each staging group may hold. */
  | {
      readonly name: "scale-up";
      readonly group: Group;
      readonly staged: Readonly<Partial<Record<Group, readonly string[]>>>;
    }
  | { readonly name: "uninstall"; readonly host: string; readonly address: string; readonly groups: readonly Group[] }
  | { readonly name: "save-group"; readonly group: string; readonly base: string; readonly settings: KubeletArguments }
  | { readonly name: "drop-group"; readonly group: string }
  | { readonly name: "switch-group"; readonly group: string }
  | { readonly name: "configure-kubelet"; readonly settings: KubeletArguments }
  | { readonly name: "dial-members"; readonly members: readonly Machine[]; readonly gone: readonly Machine[] };

export type TaskOf<Name extends Task["name"]> = Extract<Task, { name: Name }>;

export function taskStep(node: NodeSpec, part: Part, task: Task, text: string, details?: readonly string[]): Step {
  return step({ kind: "distro", distro: OKD, node: node.name, task }, ownerOf(node, part), text, details);
}
