import { makePlan } from "../../../provider/engine.ts";
import { writeReport } from "../../../provider/report/report.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { observedAs } from "../support/plans.ts";

/** What the commands would read from a cluster on paper. `settings` are the stack's other keys. */
export function readingOf(cluster, settings = {}, moreFacts = {}) {
  const { spec, problems } = parseDeclaration({ nodes: cluster.nodes, ...settings });
  const facts = observedAs(cluster.nodes, { ...cluster.facts(), ...moreFacts });
  return { spec, facts, plan: makePlan(spec, facts, problems) };
}

export function reportOf(cluster, settings = {}, moreFacts = {}) {
  const { spec, facts, plan } = readingOf(cluster, settings, moreFacts);
  return writeReport("paper", spec, facts, plan);
}

/** The text under a heading, up to the next of its rank or above. */
export function sectionOf(report, heading) {
  const rank = heading.indexOf(" ");
  return report.split(`\n${heading}\n`)[1]?.split(new RegExp(`\\n#{1,${rank}} `))[0];
}
