import type { dynamic } from "@pulumi/pulumi";
import type { ResourceKind } from "../inputs.ts";

type Provider = Required<Pick<dynamic.ResourceProvider, "check" | "diff" | "create" | "read" | "update" | "delete">>;

const shims = new Map<ResourceKind, Provider>();

/**
 * Pulumi stores a provider's source with each resource, and runs the stored one for `read` and `delete`. This one only forwards
 * by name, so old state runs today's code. Its syntax is that of TypeScript 3.8, with which Pulumi may parse it.
 */
export function shimFor(kind: ResourceKind): Provider {
  const load = (): Provider => {
    const require = process.getBuiltinModule("node:module").createRequire(process.cwd() + "/");
    return (require("kubemend/handlers") as { providerFor: (name: string) => Provider }).providerFor(kind);
  };
  const shim = shims.get(kind) ?? {
    check: (olds, news) => load().check(olds, news),
    diff: (id, olds, news) => load().diff(id, olds, news),
    create: (inputs) => load().create(inputs),
    read: (id, outputs) => load().read(id, outputs),
    update: (id, olds, news) => load().update(id, olds, news),
    delete: (id, outputs) => load().delete(id, outputs),
  };
  // Pulumi serialises each object once.
  shims.set(kind, shim);
  return shim;
}
