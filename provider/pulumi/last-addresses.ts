import { inspect } from "../engine.ts";
import type { Observed } from "../model/observed.ts";
import { HostPool } from "../observe/host-pool.ts";
import type { Declaration } from "../spec/parse.ts";
import { isControlPlaneOrEtcd, type Spec } from "../spec/spec.ts";
import { type Order, type RepairPlanOutputs, STACK_CLUSTER } from "./inputs.ts";

interface State {
  readonly deployment?: {
    readonly resources?: readonly {
      readonly type: string;
      readonly inputs: { readonly cluster: string; readonly order: unknown };
      readonly outputs?: RepairPlanOutputs;
    }[];
  };
}

function withPrevious(spec: Spec, addresses: Readonly<Record<string, string | undefined>>): Spec {
  const nodes = spec.nodes.map((node) => ({ ...node, previousAddress: addresses[node.name] ?? node.previousAddress }));
  return { ...spec, nodes };
}

/** State of format 1 has it only among the inputs, which were no secret then. */
function storedSpec(order: unknown, spec: string | undefined): Spec | undefined {
  if (spec) return JSON.parse(spec) as Spec;
  return typeof order === "string" ? (JSON.parse(order) as Order).spec : undefined;
}

/** By node, where the stack's last `up` had it, if that is not where it is declared now. */
export function lastAddresses(state: State, spec: Spec, cluster = STACK_CLUSTER): Record<string, string> {
  const last = (state.deployment?.resources ?? [])
    .filter(({ type, inputs }) => type.endsWith("kubemend:RepairPlan") && inputs.cluster === cluster)
    .flatMap(({ inputs, outputs }) => storedSpec(inputs.order, outputs?.spec)?.nodes ?? []);
  const pairs = spec.nodes.flatMap(({ name, address, login }) => {
    const same = last.find((node) => node.name === name && node.login.hostKey === login.hostKey);
    const former = [same?.address, same?.previousAddress].find((one) => one && one !== address);
    return former ? [[name, former] as const] : [];
  });
  return Object.fromEntries(pairs);
}

/**
 * Reads the cluster. When every master's address was edited ahead of its move, only Pulumi's state knows where they are.
 * The spec comes back with the places where hosts were found, so that the runner need not search again.
 */
export async function locateAndInspect(
  declaration: Declaration,
  project: string,
  exportState: () => Promise<string>,
  cluster?: string,
  also?: (observed: Observed, pool: HostPool) => Promise<void>,
): Promise<{ spec: Spec; observed: Observed }> {
  const { spec } = declaration;
  const read = (nodes: Spec): Promise<Observed> =>
    inspect(
      { ...declaration, spec: nodes },
      project,
      async (found, pool) => {
        await also?.(found, pool);
        return found;
      },
      { scan: { search: true }, workloads: true },
    );
  let observed = await read(spec);
  if (!spec.nodes.some((node) => isControlPlaneOrEtcd(node) && node.name in observed.hosts)) {
    // State may be lost without harm: the refusal then asks for previousAddress.
    const last = await exportState()
      .then((state) => lastAddresses(JSON.parse(state) as State, spec, cluster))
      .catch(() => ({}));
    if (Object.keys(last).length > 0) observed = await read(withPrevious(spec, last));
  }
  return { spec: withPrevious(spec, observed.network?.foundAt ?? {}), observed };
}
