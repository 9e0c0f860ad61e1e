import { fatalError, runtimeUnits } from "../../analyze/chain.ts";
import type { ClusterState } from "../../model/cluster-state.ts";
import type { NodeWithHost } from "../../model/host.ts";
import { restoreHost } from "../../operations/host/restore-host.ts";
import { step } from "../../operations/operation.ts";
import { listOf } from "../../problem.ts";
import { runsKubelet } from "../../spec/spec.ts";
import { keptComponents, partsOn, restorable, toRestartIfDown, toRestoreHost } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

function runtimeOn(cluster: ClusterState, { node: { name: node }, host }: NodeWithHost): Detection[] {
  const stopped = runtimeUnits(host).filter((unit) => !host.units[unit]?.active && unit !== "cri-docker");
  // One that has failed would only fail again.
  const hasFailed = fatalError(cluster.observed.chains?.[node]?.traces.runtime) !== undefined;
  if (stopped.length === 0 || hasFailed) return [];
  const enable = stopped.filter((unit) => !host.units[unit]?.enabled);
  const commands = [["systemctl", "start", ...runtimeUnits(host)]];
  const purpose = `${enable.length > 0 ? "enable and " : ""}start ${listOf(stopped)}`;
  return [
    {
      node,
      message: `${node}: ${listOf(stopped)} is stopped${enable.length > 0 ? ", and not enabled" : ""}.`,
      evidence: stopped.map((source) => ({ node, source, saw: "the unit is inactive" })),
      breaks: partsOn(node, ["runtime"]),
      wants: [
        toRestoreHost(step(cluster, restoreHost, { node, purpose, enable, commands })),
        toRestartIfDown(node, "kubelet"),
      ],
    },
  ];
}

/** The steps for what is down start them, once their files are right. */
function componentsOn(cluster: ClusterState, target: NodeWithHost): Detection[] {
  const {
    node: { name: node },
    host,
  } = target;
  return keptComponents(cluster, target).flatMap((name): Detection[] => {
    const unit = host.components[name]?.unit;
    if (!unit || host.units[unit]?.active || host.units[unit]?.enabled) return [];
    return [
      {
        node,
        message: `${node}: ${unit} is stopped, and not enabled.`,
        evidence: [{ node, source: unit, saw: "the unit is inactive, and no target wants it" }],
        breaks: partsOn(node, [name]),
        wants: [
          toRestoreHost(step(cluster, restoreHost, { node, purpose: `enable ${unit}`, enable: [unit] })),
          toRestartIfDown(node, name),
        ],
      },
    ];
  });
}

export const unitStopped: Cause = {
  reason: "UnitStopped",
  manual: {
    sees: "the runtime is stopped, or a component is stopped and not enabled",
    does: "[enables and starts it](after-a-reboot.md)",
  },
  detect: (cluster) =>
    restorable(cluster).flatMap((target) => [
      ...(runsKubelet(target.node) ? runtimeOn(cluster, target) : []),
      ...componentsOn(cluster, target),
    ]),
};
