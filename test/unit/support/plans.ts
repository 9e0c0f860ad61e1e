import { applyTextChanges } from "../../../provider/formats/change.ts";
import { describeProblem } from "../../../provider/problem.ts";

export const stepsOf = (plan, kind) => plan.stages.flat().filter((step) => step.kind === kind);

/** The value of `kubemend:acceptDataLoss` that a refusal offers. */
export const consentOffered = ({ refusals }) =>
  /acceptDataLoss: (\S+)/.exec(refusals.map(describeProblem).join("\n"))?.[1];

/** The steps that change etcd's members or data, in order. */
export const membershipChanges = (plan) =>
  plan.stages
    .flat()
    .filter(({ kind }) => /-(member|data)$/.test(kind))
    .map(({ kind, node, name }) => `${kind} ${node ?? name}`);

/** The changes that a plan makes to one file, or to its copy on a joining host. */
export const changesTo = (plan, node, path) =>
  plan.stages
    .flat()
    .filter((step) => step.node === node)
    .flatMap((step) => step.edits ?? step.copy?.files ?? [])
    .flatMap((edit) => (edit.path === path ? edit.changes : []));

/** A file as the plan leaves it. A joining host's file starts as its `template`'s. */
export const planned = (cluster, plan, node, path, template = node) =>
  applyTextChanges(cluster.read(template, path), changesTo(plan, node, path));
