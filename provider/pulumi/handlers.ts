import type { dynamic } from "@pulumi/pulumi";
import type { Facts } from "./facts.ts";
import { type Properties, PROPERTIES, type ResourceKind } from "./inputs.ts";
import type { Repair } from "./outputs.ts";
import { checked, drifted, keyOf, offerPlan } from "./workarounds/calls.ts";
import { keepHeapSmall } from "./workarounds/heap.ts";

keepHeapSmall();

/** What `diff` is given for a value that a preview cannot know yet. */
const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** The output that holds the facts as they were last declared. Pulumi shows no property whose name starts so. */
const DECLARED = "__declared";

/** A trigger fired, but no run followed, and the steps are no longer wanted: its command must not be tried again. */
function isAbandoned(olds: Properties, news: Properties): boolean {
  return Boolean(olds.firing) && !news.repair && news.lastRun === olds.lastRun;
}

/**
 * An output such as `peerUrl` says what was seen, which a pending move may keep from what is declared. So a fact has changed
 * only if it is neither. State of format 1 has no record of that, and gets its outputs by one update.
 */
function hasNewFacts(kind: ResourceKind, olds: Properties, news: Properties): boolean {
  if (typeof olds[DECLARED] !== "string") return kind !== "CommandTrigger";
  const declared = JSON.parse(olds[DECLARED]) as Record<string, unknown>;
  return PROPERTIES[kind].facts.some((key) => news[key] !== declared[key] && news[key] !== olds[key]);
}

/** A `repair` that goes away is no change: it is done, or no longer needed. */
function diff(kind: ResourceKind, olds: Properties, news: Properties): dynamic.DiffResult {
  const key = keyOf(kind, news);
  if (!checked.has(key)) return { changes: drifted.has(key) };
  const { repair } = news as { repair?: Repair | typeof UNKNOWN };
  const changes = Boolean(repair) || hasNewFacts(kind, olds, news) || isAbandoned(olds, news);
  // Deleting first, so that no line about it follows the end of the repair.
  return repair !== UNKNOWN && repair?.action === "rejoin"
    ? { changes, replaces: ["repair"], deleteBeforeReplace: true }
    : { changes };
}

async function resultsOf(kind: ResourceKind, inputs: Properties): Promise<Facts> {
  if (kind === "CommandTrigger") return { firing: inputs.repair ? crypto.randomUUID() : "" };
  // Previews never get here, and so never pay for loading the runner.
  return (await import("./advance.ts")).advance(kind, inputs);
}

/** Called by the shim in users' state: this export's name and signature are part of the state format. */
export function providerFor(kind: ResourceKind): dynamic.ResourceProvider<Properties, Properties> {
  const outputs = async (inputs: Properties): Promise<Properties> => {
    const echoed = Object.entries(inputs).filter(([key]) => key !== "order" && key !== "repair");
    const declared = JSON.stringify(Object.fromEntries(PROPERTIES[kind].facts.map((key) => [key, inputs[key]])));
    const results = Object.entries(await resultsOf(kind, inputs)).filter(([, value]) => value !== undefined);
    return { ...(Object.fromEntries([...echoed, ...results]) as Properties), [DECLARED]: declared };
  };
  return {
    check: (_olds, news) => {
      checked.add(keyOf(kind, news));
      if (kind === "RepairPlan") offerPlan("program", news.cluster, news);
      return Promise.resolve({ inputs: news });
    },
    diff: (_id, olds, news) => Promise.resolve(diff(kind, olds, news)),
    create: async (inputs) => ({ id: inputs.node ?? inputs.cluster, outs: await outputs(inputs) }),
    update: async (_id, _olds, news) => ({ outs: await outputs(news) }),
    read: async (id, stored) => {
      if (!stored || kind === "CommandTrigger") return { id, props: stored };
      if (kind === "RepairPlan") offerPlan("state", stored.cluster, stored);
      return { id, props: kind === "RepairPlan" ? stored : await (await import("./refresh.ts")).refresh(kind, stored) };
    },
    // Deleting only ever forgets. Nodes leave through `state: absent`.
    delete: async (_id, stored) => {
      if (kind !== "RepairPlan") return;
      const { log } = await import("./workarounds/engine-log.ts");
      await log(
        "info",
        `Pulumi has only forgotten the cluster "${stored.cluster}". No host, etcd member or data was touched.`,
      );
    },
  };
}
