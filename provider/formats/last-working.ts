// What an `up` notes on each host once the cluster works, for the day that something of it is lost. It holds no key.
import { z } from "zod";
import { STATE_FOLDER, STATE_VERSION } from "./ledger.ts";
import type { ApiObject } from "./objects/kinds.ts";
import { fromUtf8 } from "./text.ts";

export const WORKING_FILE = `${STATE_FOLDER}/working.json`;
/** On masters and etcd hosts only. */
export const NODES_FILE = `${STATE_FOLDER}/nodes.json`;
/** On masters only. */
export const ADDONS_FILE = `${STATE_FOLDER}/addons.json`;

const text = z.string();
const texts = z.array(text);
const head = { version: z.literal(STATE_VERSION), savedAt: z.number() };

const workingHost = z.object({
  ...head,
  cluster: text,
  /** The last move that its files had followed. */
  move: z.number(),
  kubeletVersion: text.optional(),
  bridgeFiltering: z.boolean(),
  etcd: z.object({ dataDir: text, walDir: text.optional() }).optional(),
  units: z.record(text, z.object({ enabled: z.boolean(), files: texts, environmentFiles: texts })),
  /** Of a file that holds a secret, only the hash. */
  files: z.record(text, z.object({ hash: text, mode: text, owner: text, base64: text.optional() })),
});

const workingNode = z.object({
  createdAt: z.number(),
  labels: z.record(text, text),
  taints: texts,
  annotations: z.record(text, text),
});

const workingNodes = z.object({ ...head, cluster: text, nodes: z.record(text, workingNode) });

const apiObject = z.custom<ApiObject>(
  (value) => z.object({ kind: text, metadata: z.object({ name: text }) }).safeParse(value).success,
);

const workingAddons = z.object({
  ...head,
  cluster: text,
  move: z.number(),
  addons: z.record(text, z.array(apiObject)),
});

export type WorkingAddons = z.infer<typeof workingAddons>;
export type WorkingHost = z.infer<typeof workingHost>;
export type WorkingNode = z.infer<typeof workingNode>;
export type WorkingNodes = z.infer<typeof workingNodes>;

/** Every repair has a way without these notes, so one that cannot be read counts as none. */
function reading<T>(shape: z.ZodType<T>): (content: string | undefined) => T | undefined {
  return (content) => {
    try {
      return content ? shape.parse(JSON.parse(fromUtf8(content))) : undefined;
    } catch {
      return undefined;
    }
  };
}

export const readWorkingHost = reading(workingHost);
export const readWorkingNodes = reading(workingNodes);
export const readWorkingAddons = reading(workingAddons);
