import { isAmong, lastError, linksOf, ownError, runtimeUnits, works } from "../../analyze/chain.ts";
import { errorIn } from "../../formats/log-errors.ts";
import type { ChainLink } from "../../model/chain.ts";
import { type ClusterState, nodeObject, reachable } from "../../model/cluster-state.ts";
import { CONTROLLERS } from "../../model/component.ts";
import { componentsOf, type Host, type NodeWithHost, runsSteadily } from "../../model/host.ts";
import { listOf } from "../../problem.ts";
import { keptComponents, leftToOperator, partsOn } from "../detecting.ts";
import { isRepair, SETTLED_SECONDS } from "../diagnose.ts";
import type { Cause, Detection, Finding } from "../finding.ts";
import { lacksServer } from "../servers-down.ts";

function logCommand(host: Host, link: ChainLink): string {
  const unit =
    link === "runtime" ? runtimeUnits(host).at(-1) : componentsOf(host).find(({ name }) => name === link)?.unit;
  return unit ? `journalctl -b -u ${unit}` : `tail /var/log/containers/${link}-*`;
}

/** What is known of a process that has run for a while, and does not work. */
function complaintOf(cluster: ClusterState, host: Host, link: ChainLink): string | undefined {
  const { observed } = cluster;
  if (!runsSteadily(host, link, SETTLED_SECONDS) || works(observed, { node: host.name, link })) return undefined;
  const readiness = link === "kubelet" ? nodeObject(cluster, host.name)?.readiness : undefined;
  // These two are the node controller's words, not the kubelet's.
  if (readiness && !/stopped posting|never posted/.test(readiness)) return errorIn(readiness);
  return lacksServer(cluster, host, link) ? undefined : lastError(observed.chains?.[host.name]?.traces[link]);
}

function onHost(cluster: ClusterState, target: NodeWithHost, earlier: readonly Finding[]): Detection[] {
  const {
    node: { name: node },
    host,
  } = target;
  const { observed } = cluster;
  const { traces, fault } = observed.chains?.[node] ?? {};
  const kept: ChainLink[] = ["runtime", ...keptComponents(cluster, target)];
  // A move breaks all of a host, but with errors that blame others. Any other is news.
  const causes = earlier.filter(({ wants }) => !wants.some(({ want }) => want === "followMove"));
  const isRebuilt =
    cluster.membershipPlan.newCluster?.node.name === node || cluster.membershipPlan.joining.includes(target.node);
  const isRepaired = earlier.some(({ concerns, kind, wants }) => !concerns && wants.some((one) => isRepair(one, kind)));
  const broken = [...causes.flatMap(({ breaks = [] }) => breaks), ...partsOn(node, isRebuilt ? ["etcd"] : [])];
  if (fault && !isRepaired) {
    const failing = linksOf(host).filter(
      (link) => !works(observed, { node, link }) && !isAmong(observed, broken, { node, link }),
    );
    const left = leftToOperator(
      node,
      `why ${listOf(failing)} do not work is not known: ${fault}.`,
      "Mend that. Nothing is restarted on a guess.",
    );
    return failing.length > 0
      ? [{ ...left, evidence: [{ node, source: "its logs", saw: fault }], breaks: partsOn(node, failing) }]
      : [];
  }
  return linksOf(host).flatMap((link): Detection[] => {
    if (!kept.includes(link) || isAmong(observed, broken, { node, link }) || (isRepaired && cluster.distro.setsUpHosts))
      return [];
    // A controller can end in any number of ways for want of its API server. If it still fails after that, the proof says so.
    if (CONTROLLERS.some((one) => one === link) && !works(observed, { node, link: "kube-apiserver" })) return [];
    const name = link === "runtime" ? listOf(runtimeUnits(host)) : link;
    const error = works(observed, { node, link }) ? undefined : ownError(traces, link);
    const complaint = error ?? (isRepaired ? undefined : complaintOf(cluster, host, link));
    if (!complaint) return [];
    broken.push({ node, link });
    const seen = { evidence: [{ node, source: `${name}'s log`, saw: complaint }], breaks: partsOn(node, [link]) };
    const found = `${name} ${error ? "does not start" : "runs, but does not work"}, for no cause that kubemend knows. Its last error: ${complaint}.`;
    const remedy = `\`${logCommand(host, link)}\` tells more. Once it is mended, \`systemctl restart ${componentsOf(host).find((one) => one.name === link)?.unit ?? (link === "runtime" ? name : "kubelet")}\` starts it at once.`;
    return [{ ...leftToOperator(node, found, remedy), ...seen }];
  });
}

/** Comes last, and takes what no other cause accounts for. */
export const unknownFault: Cause = {
  reason: "UnknownFault",
  manual: {
    sees: "a runtime, kubelet or component fails, and no other reason fits",
    does: "[quotes its last error](left-to-you.md), and does not restart it",
  },
  detect: (cluster, earlier) => reachable(cluster).flatMap((target) => onHost(cluster, target, earlier)),
};
