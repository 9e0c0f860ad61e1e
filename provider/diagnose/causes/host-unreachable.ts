import { about, partsOn } from "../detecting.ts";
import type { Cause } from "../finding.ts";

/** It may only be off, so nothing is wanted. It catches up in a later run. */
export const hostUnreachable: Cause = {
  reason: "HostUnreachable",
  manual: { sees: "a host does not answer", does: "nothing: it may only be off, and catches up in a later run" },
  detect: ({ spec, observed }) =>
    spec.nodes.flatMap(({ name, absent }) => {
      const failure = observed.noAccess[name];
      if (absent || !failure?.silent) return [];
      const evidence = [{ node: name, source: "ssh", saw: failure.problem.found }];
      return {
        ...about(name, "does not answer.", "do not answer."),
        evidence,
        breaks: partsOn(name, ["host"]),
        wants: [],
      };
    }),
};
