import { hasStaleUrl } from "../../analyze/etcd/peer-urls.ts";
import { unique } from "../../collections.ts";
import { MEBIBYTE, mebibytes } from "../../formats/size.ts";
import { nodesOf, type Situation } from "../../model/cluster-state.ts";
import { listOf, type Problem } from "../../problem.ts";
import type { Step } from "../step.ts";

export function diskRefusals({ facts }: Situation, steps: readonly Step[]): Problem[] {
  const copies = steps.flatMap((step) => (step.kind === "back-up" || step.kind === "prepare-data" ? [step] : []));
  return [...Map.groupBy(copies, ({ node }) => node)].flatMap(([node, own]) => {
    const { etcdData, freeBytes = 0 } = facts.hosts[node] ?? {};
    const size = Math.max(etcdData?.bytes ?? 0, facts.snapshot?.bytes ?? 0);
    // Preparing data takes a working copy and the result; the margin is room for etcd's next log file.
    const needed = own.reduce((sum, { kind }) => sum + (kind === "back-up" ? size : 2 * size), 128 * MEBIBYTE);
    const found = `the backup needs ${mebibytes(needed)} under /var/lib/kubemend, and ${mebibytes(freeBytes)} of disk are free.`;
    return freeBytes < needed
      ? [{ node, found, remedy: "Free some space; old runs are under /var/lib/kubemend/runs." }]
      : [];
  });
}

export function alarmRefusals({ facts, course }: Situation): Problem[] {
  const alarms = unique(Object.values(facts.members).flatMap((member) => member.alarms));
  if (alarms.length === 0 || course.refound) return [];
  const remedy = "Mend the cause (for NOSPACE, compact and defragment), then run `etcdctl alarm disarm`.";
  return [{ found: `etcd has raised the alarm ${listOf(alarms)}, and takes no writes.`, remedy }];
}

/** Without a quorum, only redirects let members find each other when every one of them has moved. */
export function redirectRefusals(situation: Situation): Problem[] {
  const { course, facts } = situation;
  if (course.quorum || course.kept.length < 2 || !course.kept.every((seat) => hasStaleUrl(situation, seat))) return [];
  return nodesOf(course.kept)
    .filter(({ name }) => !facts.hosts[name]?.programs.includes("iptables"))
    .map(({ name }) => ({
      node: name,
      found: "every etcd member has moved, and bringing them together takes iptables.",
      remedy: "Install it.",
    }));
}

/** What a host is given before its data is prepared includes its sibling's tools and images. */
export function toolRefusals(missingTools: readonly Problem[] | undefined, steps: readonly Step[]): Problem[] {
  const has = (kind: "prepare-data" | "provision", node?: string): boolean =>
    steps.some((step) => step.kind === kind && step.node === node);
  return missingTools?.filter(({ node }) => has("prepare-data", node) && !has("provision", node)) ?? [];
}
