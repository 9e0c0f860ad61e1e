import { rke2 } from "../../distros/rke2.ts";
import { OKD } from "../../installers/playbooks/layout.ts";
import type { StepOf } from "../../plan/step.ts";
import type { TaskEffects } from "./effects.ts";
import { OKD_EFFECTS } from "./okd.ts";
import { RKE2_EFFECTS } from "./rke2.ts";

const EFFECTS: Readonly<Record<string, TaskEffects>> = { [rke2.name]: RKE2_EFFECTS, [OKD]: OKD_EFFECTS };
const UNKNOWN: TaskEffects = { rehearse: () => undefined, disruption: () => ({ opaque: true }) };

export function effectsOf({ distro }: StepOf<"distro">): TaskEffects {
  return EFFECTS[distro] ?? UNKNOWN;
}
