import type { Failure } from "../../analyze/workloads/verdict.ts";
import { failingCalls } from "../detecting.ts";
import type { Cause } from "../finding.ts";

function causeFor(reason: string, check: Failure["check"], sees: string): Cause {
  return {
    reason,
    manual: { sees, does: "[names the nodes, and where to look](../health.md#traffic)" },
    detect: (cluster, earlier) => failingCalls(cluster, earlier, check),
  };
}

/** What the nodes' calls show, where no other cause is known. */
export const TRAFFIC_CAUSES: readonly Cause[] = [
  causeFor("KubeProxyNotRunning", "kube-proxy", "kube-proxy's DaemonSet is there, but a node has no process of it"),
  causeFor("ServiceUnreachable", "service", "a Service's address does not answer from a node"),
  causeFor("PodUnreachable", "pod", "the pods on one node do not answer from another"),
  causeFor("DnsFails", "dns", "the cluster's DNS does not resolve a Service's name"),
];
