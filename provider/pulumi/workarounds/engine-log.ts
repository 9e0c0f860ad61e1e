// What a dynamic provider prints, Pulumi shows twice: as it comes, and again at the end. Its log shows a line once,
// and on any resource. A provider is given the engine's address, but its SDK is not told of it.
import * as pulumi from "@pulumi/pulumi";

pulumi.runtime.resetOptions("", "", -1, process.argv[2] ?? "", "", false, "");

let last = Promise.resolve();

/** Shown as it comes, and not kept. */
export function logProgress(text: string): void {
  for (const line of text.split("\n")) last = pulumi.log.info(line, undefined, undefined, true);
}

/** Kept for the end. Without a `urn` it is the stack's, whose messages stay in their order. */
export function log(level: "info" | "warn" | "error", text: string, urn?: string): Promise<void> {
  const resource = urn ? ({ urn: pulumi.output(urn) } as pulumi.Resource) : undefined;
  return (last = pulumi.log[level](text, resource));
}

/** Pulumi may end the provider as soon as a handler has returned. */
export function flushLog(): Promise<void> {
  return last;
}
