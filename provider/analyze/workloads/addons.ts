import { ADDONS_FILE, readWorkingAddons, type WorkingAddons } from "../../formats/last-working.ts";
import { KUBEADM_ADDONS } from "../../formats/objects/kubeadm-addons.ts";
import type { Observed } from "../../model/observed.ts";
import { type Call, type IncompleteAddon, type Traffic, valueIn, type Workloads } from "../../model/workloads.ts";
import { listOf } from "../../problem.ts";
import { type Spec, withRole } from "../../spec/spec.ts";
import type { Evidence } from "../health.ts";
import { callersIn, evidenceOf, staleRulesOn } from "./traffic.ts";
import { type Failure, notChecked, type Verdict } from "./verdict.ts";

/** What the nodes show of an add-on that lacks an object, if that is harm. Otherwise something else does its work. */
function harmOf({ name, missing }: IncompleteAddon, traffic: Traffic | undefined): Evidence[] {
  const nodes = callersIn(traffic);
  const failing = (to: Call["to"]): Evidence[] =>
    nodes.flatMap(({ node, calls }) =>
      calls.flatMap((call) => (call.to === to && call.outcome === "failed" ? evidenceOf(node, call) : [])),
    );
  if (name === "coredns") return failing("dns");
  if (nodes.every(({ kubeProxy }) => kubeProxy === "runs") || !missing.includes("DaemonSet")) return [];
  const stale = nodes.filter(({ kubeProxy }) => kubeProxy === "rules");
  return [...failing("service"), ...stale.map(({ node }) => staleRulesOn(node))];
}

/** A workload that has lost its settings does not start again, whatever the nodes show. */
export function lostAddons({ addons, traffic }: Workloads): (IncompleteAddon & { readonly evidence: Evidence[] })[] {
  return (valueIn(addons) ?? []).flatMap((addon) => {
    const { name, missing, replacedBy } = addon;
    const harm = replacedBy ? [] : harmOf(addon, valueIn(traffic));
    const lacksSettings = missing.includes("ConfigMap") && !missing.includes(KUBEADM_ADDONS[name].workload);
    const evidence = [{ source: "the API", saw: `kube-system has no ${listOf(missing)} of ${name}` }, ...harm];
    return lacksSettings || harm.length > 0 ? { ...addon, evidence } : [];
  });
}

export function lossOf({ name, missing, evidence }: ReturnType<typeof lostAddons>[number]): Failure {
  return {
    check: "addon",
    nodes: [],
    found: `${KUBEADM_ADDONS[name].title} has lost its ${listOf(missing)}.`,
    remedy: `\`kubeadm init phase addon ${name} --config FILE\` on a master makes it again, from the settings in that file.`,
    evidence,
  };
}

export function judgeAddons(workloads: Workloads): Verdict {
  const { addons } = workloads;
  if ("error" in addons)
    return { failures: [], unchecked: [notChecked("kube-proxy and CoreDNS are there", addons.error, true)] };
  return { failures: lostAddons(workloads).map(lossOf), unchecked: [] };
}

/** As of the last `up`. */
export function notedAddons(spec: Spec, hosts: Observed["hosts"], cluster: string): WorkingAddons | undefined {
  return withRole(spec, "control-plane")
    .flatMap(({ name }) => readWorkingAddons(hosts[name]?.files[ADDONS_FILE]?.content) ?? [])
    .filter((notes) => notes.cluster === cluster)
    .sort((left, right) => right.savedAt - left.savedAt)[0];
}
