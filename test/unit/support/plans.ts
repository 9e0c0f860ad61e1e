import { distroOf, hostsOfNodes } from "../../../provider/analyze/distro.ts";
import { describeFaults } from "../../../provider/diagnose/finding.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { applyTextChanges } from "../../../provider/formats/change.ts";
import { restoreObjects } from "../../../provider/operations/api/restore-objects.ts";
import { rewriteConfiguration } from "../../../provider/operations/api/rewrite-configuration.ts";
import { rewriteNamedObjects } from "../../../provider/operations/api/rewrite-named-objects.ts";
import { rewriteObjects } from "../../../provider/operations/api/rewrite-objects.ts";
import { archiveData } from "../../../provider/operations/etcd/archive-data.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { removeMember } from "../../../provider/operations/etcd/remove-member.ts";
import { restoreDataDir } from "../../../provider/operations/etcd/restore-data-dir.ts";
import { swapDataDir } from "../../../provider/operations/etcd/swap-data-dir.ts";
import { describeProblem } from "../../../provider/problem.ts";
import { restoreFiles } from "../../../provider/operations/files/restore-files.ts";

export const is = (step, ...operations) => operations.includes(step.operation);
export const stepsOf = (plan, ...operations) => plan.stages.flat().filter((step) => is(step, ...operations));
export const stepsBut = (plan, ...operations) => plan.stages.flat().filter((step) => !is(step, ...operations));
export const operationsOf = (plan) => plan.stages.flat().map(({ operation }) => operation);
export const detailsOf = (steps) => steps.flatMap(({ sections }) => sections.flatMap(({ details }) => details));
export const faultsOf = (plan) => describeFaults(plan.findings);

/** For `toMatchObject`: the plan, with its faults as they are printed. */
export const withFaults = (plan) => ({ ...plan, faults: faultsOf(plan) });

/** As much of a run as it takes to render a file. */
export const runOf = (observed) => ({ observed, pool: { hosts: observed.hosts, credentials: { caKeys: [] } } });

export const MEMBER_CHANGES = [joinMember, removeMember, archiveData, restoreDataDir, swapDataDir];
export const OBJECT_CHANGES = [rewriteConfiguration, rewriteObjects, rewriteNamedObjects, restoreObjects];

/** Adds the distribution, which the hosts decide. */
export function observedAs(nodes, observed) {
  const declared = Object.entries(nodes).map(([name, { roles = [], state }]) => ({
    name,
    roles: state === "absent" ? [] : roles,
  }));
  return { ...observed, distro: distroOf(hostsOfNodes({ nodes: declared }, observed), DISTROS) };
}

/** The value of `kubemend:acceptDataLoss` that a refusal offers. */
export const consentOffered = ({ refusals }) =>
  /acceptDataLoss: (\S+)/.exec(refusals.map(describeProblem).join("\n"))?.[1];

/** The steps that change etcd's members or data, in order. */
export const membershipChanges = (plan) =>
  stepsOf(plan, ...MEMBER_CHANGES).map(({ operation, node, name }) => `${operation.name} ${node ?? name}`);

/** The changes that a plan makes to one file, or to its copy on a joining host. */
export const changesTo = (plan, node, path) =>
  plan.stages
    .flat()
    .filter((step) => step.node === node)
    .flatMap((step) => step.edits ?? step.copy?.files ?? [])
    .flatMap((edit) => (edit.path === path ? edit.changes : []));

/** A file as the plan leaves it. A joining host's file starts as its `sourceNode`'s. */
export const planned = (cluster, plan, node, path, sourceNode = node) =>
  applyTextChanges(cluster.read(sourceNode, path), changesTo(plan, node, path));

/** The files that are put back or issued, as `node path`. */
export const restoredPaths = (plan) =>
  stepsOf(plan, restoreFiles).flatMap(({ node, putBack = [], issue = [], pointers = [] }) =>
    [...putBack, ...issue, ...pointers].map(({ path }) => `${node} ${path}`),
  );
