import { whyUnschedulable } from "../../analyze/workloads/scheduling.ts";
import type { Cause } from "../finding.ts";

export const workersUnschedulable: Cause = {
  reason: "WorkersUnschedulable",
  manual: {
    sees: "every worker is cordoned or under disk pressure, and no other Node takes pods",
    does: "names them, since a cordon may be on purpose",
  },
  detect({ spec, observed }) {
    const problem = whyUnschedulable(spec, observed.api?.nodes ?? []);
    if (!problem) return [];
    const evidence = [{ source: "the Nodes", saw: "none takes a new pod" }];
    return [{ message: problem.found, evidence, wants: [{ want: "operator", problem, mayPass: true }] }];
  },
};
