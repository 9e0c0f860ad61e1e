import { blockingRequests } from "../../analyze/health.ts";
import { readYaml } from "../../formats/text.ts";
import { approvalCommand } from "../../model/api.ts";
import { reachable, type ClusterState } from "../../model/cluster-state.ts";
import type { Host } from "../../model/host.ts";
import { listOf, type Problem } from "../../problem.ts";
import { runsKubelet } from "../../spec/spec.ts";

function asksForCertificate({ components: { kubelet }, files }: Host): boolean {
  const settings = readYaml<{ serverTLSBootstrap?: unknown }>(files[kubelet?.flags.config ?? ""]?.content ?? "");
  return (kubelet?.flags["rotate-server-certificates"] ?? String(settings?.serverTLSBootstrap)) === "true";
}

export function servingRequestWarnings(cluster: ClusterState): Problem[] {
  const { observed } = cluster;
  const blocking = blockingRequests(cluster);
  const pending = {
    node: blocking.map(({ node }) => node).join(", "),
    found: "`kubectl logs` and `exec` fail there, and so does the proof, until the serving certificate is approved.",
    remedy: `Check the request, then run \`${approvalCommand(blocking)}\`.`,
  };
  const masters = [...Object.values(observed.hosts), ...(observed.snapshot?.hosts ?? [])].filter(
    ({ components }) => components["kube-apiserver"],
  );
  const isBootstrapped = masters.some(asksForCertificate);
  const newcomers = reachable(cluster).filter(({ node, host }) => runsKubelet(node) && !host.components.kubelet);
  const coming = {
    found: `With serverTLSBootstrap, ${listOf(newcomers.map(({ node }) => node.name))} will ask for a serving certificate, which Kubernetes does not approve by itself.`,
    remedy: "Unless you run an approver, approve the request when the proof names it.",
  };
  const fault = observed.api?.servingRequests?.fault;
  return [
    ...(blocking.length > 0 ? [pending] : []),
    ...(isBootstrapped && newcomers.length > 0 ? [coming] : []),
    ...(isBootstrapped && fault ? [{ found: `The kubelets' certificate requests could not be read: ${fault}` }] : []),
  ];
}
