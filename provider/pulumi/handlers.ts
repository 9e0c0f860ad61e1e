import type { dynamic } from "@pulumi/pulumi";
import type { CommonInputs, ResourceKind } from "./inputs.ts";

type Properties = CommonInputs & Record<string, unknown>;

/** Values that show as a change. The two digests are stored too, but count only while their steps are still to do. */
const SHOWN = ["address", "state", "endpoint"];

/** What `diff` is given for a value that a preview cannot know yet. */
const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/**
 * The digests that the program has just planned. `refresh` diffs stored ones, and calls no `check` first.
 * A stored digest can be due again, as when the machines are put back to snapshots from before that repair.
 */
const planned = new Set<unknown>();

/** A trigger fired, but no run followed, and the steps are no longer wanted: its command must not be tried again. */
function isAbandoned(olds: Properties, news: Properties): boolean {
  return Boolean(olds.firing) && !news.steps && news.lastRun === olds.lastRun;
}

function diff(olds: Properties, news: Properties): dynamic.DiffResult {
  const isDue = (key: string): boolean => Boolean(news[key]) && (news[key] !== olds[key] || planned.has(news[key]));
  const changes = SHOWN.some((key) => news[key] !== olds[key]) || isDue("steps") || isAbandoned(olds, news);
  return { changes, replaces: isDue("rejoin") && news.rejoin !== UNKNOWN ? ["rejoin"] : [] };
}

async function resultsOf(kind: ResourceKind, inputs: Properties): Promise<Record<string, string>> {
  if (kind === "CommandTrigger") return { firing: inputs.steps && crypto.randomUUID() };
  // Previews never get here, and so never pay for loading the runner.
  return inputs.steps ? (await import("./advance.ts")).advance(kind, inputs) : {};
}

/** Called by the shim in users' state: this export's name and signature are part of the state format. */
export function providerFor(kind: ResourceKind): dynamic.ResourceProvider<Properties, Properties> {
  const outputs = async (inputs: Properties): Promise<Properties> => {
    const echoed = Object.entries(inputs).filter(([key]) => key !== "credentials" && key !== "order");
    return { ...(Object.fromEntries(echoed) as Properties), ...(await resultsOf(kind, inputs)) };
  };
  return {
    check: (_olds, news) => {
      planned.add(news.steps);
      return Promise.resolve({ inputs: news });
    },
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
