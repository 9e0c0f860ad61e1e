import type { dynamic } from "@pulumi/pulumi";
import type { CommonInputs, ResourceKind } from "./inputs.ts";

type Properties = CommonInputs & Record<string, unknown>;

/** Values that show as a change. The two digests are stored too, but count only when they are new and not empty. */
const SHOWN = ["address", "state", "endpoint"];

function diff(olds: Properties, news: Properties): dynamic.DiffResult {
  const isNew = (key: string): boolean => Boolean(news[key]) && news[key] !== olds[key];
  const changed = [...SHOWN.filter((key) => news[key] !== olds[key]), ...["steps", "rejoin"].filter(isNew)];
  return { changes: changed.length > 0, replaces: changed.filter((key) => key === "rejoin") };
}

async function apply(kind: ResourceKind, inputs: Properties): Promise<Record<string, unknown>> {
  const echoed = Object.entries(inputs).filter(([key]) => key !== "credentials" && key !== "order");
  // Previews never get here, and so never pay for loading the runner.
  const results = inputs.steps ? await (await import("./advance.ts")).advance(kind, inputs) : {};
  return { ...Object.fromEntries(echoed), ...results };
}

/** Called by the shim in users' state: this export's name and signature are part of the state format. */
export function providerFor(kind: ResourceKind): dynamic.ResourceProvider<Properties, Properties> {
  const outputs = (inputs: Properties): Promise<Properties> => apply(kind, inputs) as Promise<Properties>;
  return {
    diff: (_id, olds, news) => Promise.resolve(diff(olds, news)),
    create: async (inputs) => ({
      id: typeof inputs.node === "string" ? inputs.node : inputs.cluster,
      outs: await outputs(inputs),
    }),
    update: async (_id, _olds, news) => ({ outs: await outputs(news) }),
    // Deleting only ever forgets. Nodes leave through `state: absent`.
    delete: () => Promise.resolve(),
  };
}
