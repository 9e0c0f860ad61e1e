import * as pulumi from "@pulumi/pulumi";
import { RepairError } from "../../problem.ts";
import { isInline } from "./pulumi-process.ts";

/**
 * Fails the program with one message, and declares nothing further. A rejected Output would be reported again by every
 * input that depends on it. An inline program has to reject all the same, since its process does not end by itself.
 */
export async function fail(message: string, cluster: pulumi.Resource): Promise<never> {
  if (isInline()) {
    await pulumi.log.error(message, cluster);
    throw new RepairError("The cluster was refused.");
  }
  // Given an error with a stack, Pulumi inspects it and every resource that it leads to, which takes half a minute.
  void Promise.reject(Object.assign(new pulumi.ResourceError(message, cluster, true), { stack: "" }));
  return new Promise(() => undefined);
}
