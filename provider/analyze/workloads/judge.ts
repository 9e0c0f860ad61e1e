import type { Observed } from "../../model/observed.ts";
import { runsKubelet, type Spec } from "../../spec/spec.ts";
import { judgeAddons, lostAddons } from "./addons.ts";
import { judgeAdmission } from "./admission.ts";
import { judgeTraffic } from "./traffic.ts";
import { notChecked, type Verdict } from "./verdict.ts";

/** The one judgement of whether pods can run and talk. The findings and the end of `up` both go by it. */
export function judgeWorkloads(
  spec: Spec,
  { workloads, hosts, distro }: Pick<Observed, "workloads" | "hosts" | "distro">,
): Verdict {
  if (!workloads)
    return {
      failures: [],
      unchecked: [notChecked("a pod would be admitted, and Services, DNS and pods answer", "that needs the API")],
    };
  const off = spec.nodes.filter((node) => runsKubelet(node) && !(node.name in hosts)).map(({ name }) => name);
  const lost = lostAddons(workloads).map(({ name }) => name);
  const verdicts = [
    judgeAdmission(spec, workloads.admission),
    judgeAddons(workloads),
    judgeTraffic(distro, workloads, off, lost),
  ];
  return {
    failures: verdicts.flatMap(({ failures }) => failures),
    unchecked: verdicts.flatMap(({ unchecked }) => unchecked),
  };
}
