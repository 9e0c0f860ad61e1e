import type { Problem } from "../../problem.ts";
import type { NodeSpec } from "../../spec/spec.ts";
import { describeCopy } from "../files/copy.ts";
import { cloningFor } from "../files/template.ts";
import { ownerOf } from "../owner.ts";
import { nodesOf } from "../situation/recovery.ts";
import type { Situation } from "../situation/situation.ts";
import { step, type Step } from "../step.ts";
import { memberCopy } from "./joins.ts";

/** The voters that have their data, but no manifest or unit that would run them. */
export function undefinedMembers({ course, facts }: Situation): NodeSpec[] {
  return nodesOf(course.kept).filter(({ name }) => !facts.hosts[name]?.components.etcd);
}

/** Gives a member its manifest or unit back. It keeps its id, so the sibling's must name the folders that it has. */
export function redefineStep(situation: Situation, node: NodeSpec): Step[] {
  const cloning = cloningFor(situation, node, "etcd");
  const { dataDir, walDir } = cloning?.template.components.etcd ?? {};
  const data = cloning?.host.etcdData;
  if (!cloning || !data || data.directory !== dataDir || data.walDirectory !== walDir) return [];
  const copy = memberCopy(cloning);
  const text = `set up etcd like ${copy.template.name}'s, and start it on the data that it has`;
  return [step({ kind: "install", node: node.name, copy }, ownerOf(node, "etcd"), text, describeCopy(cloning, copy))];
}

export function cannotRedefine({ name }: NodeSpec): Problem {
  const found = "etcd's data is there, but not its manifest or unit, and no sibling has one that would fit.";
  return { node: name, found, remedy: "Put the file back." };
}
