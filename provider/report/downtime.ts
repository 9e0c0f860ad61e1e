import { present, unique } from "../collections.ts";
import { hostOf } from "../formats/address.ts";
import type { ClusterState } from "../model/cluster-state.ts";
import type { Stage } from "../operations/operation.ts";
import { describeOutage, type Outage, outagesOf, span } from "../plan/outages.ts";
import type { Plan } from "../plan/result.ts";
import { listOf } from "../problem.ts";
import { withRole } from "../spec/spec.ts";
import { formerEndpoint } from "./shapes.ts";

/** Other API servers are of no use to clients that dial one master's own address. */
function endpointNotes(cluster: ClusterState, plan: Plan, general: readonly Outage[]): string[] {
  const master = withRole(cluster.spec, "control-plane").find(({ address }) => address === hostOf(plan.endpoint ?? ""));
  const own = master ? outagesOf(cluster, plan.stages, master.name) : [];
  const former = formerEndpoint(cluster);
  return [
    ...own
      .filter((outage) => !general.some((one) => span(one) === span(outage)))
      .map((outage) => `The endpoint is ${master?.name}'s own address, so its clients have no API ${span(outage)}.`),
    ...(former !== plan.endpoint
      ? [`The endpoint changes from ${former} to ${plan.endpoint}. Clients on unlisted machines have to follow.`]
      : []),
  ];
}

function stageNotes(cluster: ClusterState, stage: Stage): string[] {
  const disruptions = stage.flatMap((step) => step.operation.downtime(step, cluster));
  const deeds = disruptions.flatMap(({ node = "", restarts = [], stops = [], opaque }) =>
    [
      restarts.length > 0 && `restarts ${listOf(unique(restarts))}`,
      stops.length > 0 && `stops ${listOf(stops)}`,
      opaque && "runs the installer, which may restart services and change further files,",
    ].flatMap((deed) => (deed ? { deed, node } : [])),
  );
  return [
    ...[...Map.groupBy(deeds, ({ deed }) => deed)].map(
      ([deed, places]) => `${deed} on ${listOf(places.map(({ node }) => node))}`,
    ),
    ...present(disruptions.map(({ note }) => note)),
  ];
}

/** What is out of service, between which steps. How long a step takes depends on the hosts, so no time is given. */
export function describeDowntime(cluster: ClusterState, plan: Plan): { api: string[]; services: string[] } {
  if (plan.stages.length === 0) {
    const api = cluster.observed.api
      ? "No step runs, so nothing is interrupted."
      : "The API is down, and no step runs.";
    return { api: [api], services: [] };
  }
  const outages = outagesOf(cluster, plan.stages);
  const api = outages.map(describeOutage);
  return {
    api: [
      ...(api.length > 0 ? api : ["The API stays up: at every step, etcd has a quorum and an API server is ready."]),
      ...endpointNotes(cluster, plan, outages),
    ],
    services: plan.stages.flatMap((stage, index) =>
      stageNotes(cluster, stage).map((note) => `Step ${index + 1} ${note}.`),
    ),
  };
}
