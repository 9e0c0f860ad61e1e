import type * as kubernetes from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { RepairError } from "../problem.ts";
import { loadOptional } from "./optional-package.ts";

export function declareProvider(
  name: string,
  kubeconfig: pulumi.Output<string>,
  options: pulumi.ResourceOptions,
): pulumi.ProviderResource {
  const { Provider } = loadOptional("@pulumi/kubernetes", "cluster.provider", "provider.js") as typeof kubernetes;
  // With an empty one the provider would turn to ~/.kube/config, which may be another cluster's.
  const checked = kubeconfig.apply((text) => {
    if (text) return text;
    throw new RepairError(`${name}: no listed host has an administrator's kubeconfig, which cluster.provider needs.`);
  });
  // Without an identifier, a new endpoint would replace the provider, and every workload with it.
  return new Provider(name, { kubeconfig: checked, clusterIdentifier: name }, options);
}
