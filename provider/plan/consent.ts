import type { Spec } from "../spec/spec.ts";

/** `kubemend:acceptDataLoss` lists what may be lost, with commas: etcd's writes, and pods. */
function accepted({ acceptDataLoss = "" }: Pick<Spec, "acceptDataLoss">): string[] {
  return acceptDataLoss.split(/[\s,]+/).filter(Boolean);
}

export function accepts(spec: Pick<Spec, "acceptDataLoss">, value: string): boolean {
  return accepted(spec).includes(value);
}

const isPod = (value: string): boolean => value.startsWith("pod/");

/** Asks for these values, and keeps those of the other kind, since one run may need both. */
export function askConsent(spec: Pick<Spec, "acceptDataLoss">, values: readonly string[]): string {
  const others = accepted(spec).filter((value) => isPod(value) !== values.some(isPod));
  const how = spec.acceptDataLoss
    ? "change this key in the stack file"
    : "add this line to the stack file, under `config:`";
  return `To go on, ${how}:\n  kubemend:acceptDataLoss: ${[...others, ...values].join(",")}`;
}
