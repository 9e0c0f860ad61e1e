import { z } from "zod";
import { errorIn } from "../log-errors.ts";
import type { ApiObject } from "./kinds.ts";

/** On a webhook's configuration. It is set in the same write as the bypass, so no kill can part the two. */
const BYPASS_ANNOTATION = "kubemend.io/bypassed";

// A webhook that is ignored is still waited for.
const BYPASSED_SECONDS = 2;

const bypass = z.object({
  timeoutSeconds: z.number().optional(),
  /** What it had when it failed. */
  backends: z.array(z.string()),
});

export type Bypass = z.infer<typeof bypass>;

export interface WebhookEntry {
  readonly name: string;
  readonly failurePolicy?: string;
  readonly timeoutSeconds?: number;
  readonly clientConfig: { readonly url?: string; readonly service?: { namespace: string; name: string } };
  readonly rules?: readonly { apiGroups?: string[]; operations?: string[]; resources?: string[] }[];
}

export interface WebhookConfiguration extends ApiObject {
  readonly webhooks?: readonly WebhookEntry[];
}

/** By resource, its group and the operations that a new pod or a repair needs. */
const NEEDED: Readonly<Record<string, readonly [group: string, ...operations: string[]]>> = {
  pods: ["", "CREATE", "DELETE"],
  "pods/eviction": ["", "CREATE"],
  nodes: ["", "CREATE", "UPDATE", "DELETE"],
  configmaps: ["", "CREATE", "UPDATE"],
  secrets: ["", "CREATE", "DELETE"],
  services: ["", "CREATE", "UPDATE"],
  endpoints: ["", "UPDATE"],
  persistentvolumes: ["", "CREATE", "UPDATE", "DELETE"],
  daemonsets: ["apps", "CREATE", "UPDATE"],
  deployments: ["apps", "CREATE", "UPDATE"],
  storageclasses: ["storage.k8s.io", "CREATE", "DELETE"],
};

/** Whatever its selectors say. */
export function neededResourcesOf({ rules = [] }: WebhookEntry): string[] {
  const has = (list: readonly string[] | undefined, ...names: string[]): boolean =>
    names.some((name) => list?.includes(name));
  return Object.entries(NEEDED).flatMap(([resource, [group, ...needed]]) => {
    const [parent = "", sub] = resource.split("/");
    const patterns = [resource, "*/*", `${parent}/*`, sub ? `*/${sub}` : "*"];
    const matches = rules.some(
      (rule) =>
        has(rule.apiGroups, "*", group) && has(rule.operations, "*", ...needed) && has(rule.resources, ...patterns),
    );
    return matches ? resource : [];
  });
}

/** By name, the webhooks that kubemend has bypassed and nobody has set back since. */
export function bypassesOf({ metadata, webhooks = [] }: WebhookConfiguration): Record<string, Bypass> {
  const marks = z.record(z.string(), bypass).parse(JSON.parse(metadata.annotations?.[BYPASS_ANNOTATION] ?? "{}"));
  const isIgnored = (name: string): boolean =>
    webhooks.some((one) => one.name === name && one.failurePolicy === "Ignore");
  return Object.fromEntries(Object.entries(marks).filter(([name]) => isIgnored(name)));
}

function changed(
  configuration: WebhookConfiguration,
  name: string,
  settings: Pick<WebhookEntry, "failurePolicy" | "timeoutSeconds">,
  mark?: Bypass,
): WebhookConfiguration {
  const marks = JSON.stringify({ ...bypassesOf(configuration), [name]: mark });
  const others = Object.entries(configuration.metadata.annotations ?? {}).filter(([key]) => key !== BYPASS_ANNOTATION);
  const annotations = { ...Object.fromEntries(others), ...(marks !== "{}" && { [BYPASS_ANNOTATION]: marks }) };
  return {
    ...configuration,
    metadata: { ...configuration.metadata, annotations },
    webhooks: configuration.webhooks?.map((one) => (one.name === name ? { ...one, ...settings } : one)),
  };
}

export function withBypass(
  configuration: WebhookConfiguration,
  name: string,
  backends: readonly string[],
): WebhookConfiguration {
  const { timeoutSeconds } =
    bypassesOf(configuration)[name] ?? configuration.webhooks?.find((one) => one.name === name) ?? {};
  const settings = { failurePolicy: "Ignore", timeoutSeconds: Math.min(timeoutSeconds ?? Infinity, BYPASSED_SECONDS) };
  return changed(configuration, name, settings, { timeoutSeconds, backends: [...backends] });
}

export function withoutBypass(configuration: WebhookConfiguration, name: string): WebhookConfiguration {
  const mark = bypassesOf(configuration)[name];
  return mark
    ? changed(configuration, name, { failurePolicy: "Fail", timeoutSeconds: mark.timeoutSeconds })
    : configuration;
}

/** The webhook that an API server could not call, if that is what its error says. */
export function failedWebhookIn(error: string): { webhook: string; said: string } | undefined {
  const [, webhook, why = ""] =
    /failed calling (?:admission )?webhook "([^"]+)": (?:failed to call webhook: )?(.*)/.exec(error) ?? [];
  return webhook ? { webhook, said: errorIn(why.replace(/^Post \S+: /, "")) } : undefined;
}

export const lacksService = (said: string): boolean => /service "[^"]*" not found/.test(said);
