import { makePlan } from "../../../provider/engine.ts";
import { writeReport } from "../../../provider/report/report.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";
import { observedAs } from "./plans.ts";

/** What the commands would read from a cluster on paper. `settings` are the stack's other keys. */
export function readingOf(cluster, settings = {}, moreObserved = {}) {
  const { spec, problems } = parseDeclaration({ nodes: cluster.nodes, ...settings });
  const observed = observedAs(cluster.nodes, { ...cluster.observed(), ...moreObserved });
  return { spec, observed, plan: makePlan(spec, observed, problems) };
}

export function reportOf(cluster, settings = {}, moreObserved = {}) {
  const { spec, observed, plan } = readingOf(cluster, settings, moreObserved);
  return writeReport("paper", spec, observed, plan);
}

/** The text under a heading, up to the next of its rank or above. */
export function sectionOf(report, heading) {
  const rank = heading.indexOf(" ");
  return report.split(`\n${heading}\n`)[1]?.split(new RegExp(`\\n#{1,${rank}} `))[0];
}
