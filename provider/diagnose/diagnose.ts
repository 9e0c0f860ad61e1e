import { fatalError, isAmong } from "../analyze/chain.ts";
import { present } from "../collections.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import { runsSteadily } from "../model/host.ts";
import type { Observed } from "../model/observed.ts";
import { type Cause, faultsAmong, type Finding, type Intent } from "./finding.ts";

/** A manual's text without its links. */
const plain = (markdown: string): string => markdown.replace(/\[(.*?)\]\(.*?\)/g, "$1");

/** Where no cause is known, what a part last ended with is the best lead. It is printed under the first fault that concerns it. */
function withLastErrors({ chains }: Observed, finding: Finding, all: readonly Finding[]): Finding {
  const errors = (finding.concerns ?? []).flatMap(({ node, link }) =>
    present([fatalError(chains?.[node]?.traces[link])]).map((saw) => ({ node, source: `${link}'s log`, saw })),
  );
  if (errors.length === 0) return finding;
  const earlier = faultsAmong(all.slice(0, all.indexOf(finding)));
  const quoted = earlier.flatMap(({ concerns = [] }) => concerns.map(({ node, link }) => `${node} ${link}'s log`));
  const details = errors
    .filter(({ node, source }) => !quoted.includes(`${node} ${source}`))
    .map(({ node, source, saw }) => `${source} on ${node} ends with: ${saw}`);
  return { ...finding, details, evidence: [...finding.evidence, ...errors] };
}

/** If causes account for all that a symptom concerns, the one that accounts for most. */
function explained({ observed }: ClusterState, finding: Finding, all: readonly Finding[]): Finding {
  const { concerns = [] } = finding;
  const shares = (concerns.length > 0 ? faultsAmong(all) : []).map((cause) => ({
    cause,
    parts: concerns.filter((part) => isAmong(observed, cause.breaks ?? [], part)),
  }));
  const [first] = shares.toSorted((left, right) => right.parts.length - left.parts.length);
  const isWhole = concerns.every((part) => shares.some(({ parts }) => parts.includes(part)));
  return first && isWhole ? { ...finding, explainedBy: first.cause } : withLastErrors(observed, finding, all);
}

/** A process that has run this long is not just starting. */
export const SETTLED_SECONDS = 120;

/**
 * A restart clears a back-off, and makes a client dial again. Without a cause whose repair calls for either,
 * it would be a guess: what has no process is started, and what has one is left alone.
 */
function withoutBlindRestarts(cluster: ClusterState, finding: Finding, all: readonly Finding[]): Finding {
  if (!finding.concerns) return finding;
  const isWorker = (name = ""): boolean =>
    cluster.spec.nodes.some((node) => node.name === name && node.roles.join() === "worker");
  const wants = finding.wants.flatMap((intent): Intent | Intent[] => {
    if (intent.want !== "restart" || !intent.ifStillDown) return intent;
    const causes = all.filter(({ node, concerns }) => !concerns && (node === intent.node || !isWorker(node)));
    if (causes.some(({ kind, wants }) => wants.some((one) => isRepair(one, kind)))) return intent;
    const host = cluster.observed.hosts[intent.node];
    return host && runsSteadily(host, intent.service, SETTLED_SECONDS) ? [] : { ...intent, unlessRunning: true };
  });
  return { ...finding, wants };
}

/** Whether it changes something that a component may be failing for. */
export function isRepair({ want }: Intent, kind: Finding["kind"]): boolean {
  return want === "steps" ? kind !== "change" : !["operator", "refusal", "saveLedger", "leave"].includes(want);
}

export function diagnose(cluster: ClusterState, causes: readonly Cause[]): Finding[] {
  const all = causes.reduce<Finding[]>((earlier, { reason, manual, detect }) => {
    const found = detect(cluster, earlier).map((detection) => {
      const [problem] = detection.wants.flatMap((intent) => ("problem" in intent ? intent.problem : []));
      return { reason, remedy: problem?.remedy ?? `\`pulumi up\`: ${plain(manual.does)}`, ...detection };
    });
    return [...earlier, ...found];
  }, []);
  return all.map((finding) => withoutBlindRestarts(cluster, explained(cluster, finding, all), all));
}
