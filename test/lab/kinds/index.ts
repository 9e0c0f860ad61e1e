import { external } from "./external.ts";
import { ha, lone, old, previous } from "./stacked.ts";

export const KINDS = [ha, lone, external, old, previous];

export function kindNamed(name: string) {
  const kind = KINDS.find((kind) => kind.name === name);
  if (!kind) throw new Error(`There is no kind ${name}, only ${KINDS.map((kind) => kind.name).join(", ")}.`);
  return kind;
}
