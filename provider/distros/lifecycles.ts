import type { Lifecycle } from "../plan/lifecycle.ts";
import type { Situation } from "../plan/situation/situation.ts";
import { CLONING } from "../plan/stages/cloning.ts";
import { PLAYBOOK_LIFECYCLE } from "./okd/lifecycle.ts";
import { RKE2_LIFECYCLE } from "./rke2/lifecycle.ts";

/** Where nodes do not come and go by cloning a sibling. Apart from the adapters, since the planner imports those. */
const OWN_WAYS: Readonly<Record<string, Partial<Lifecycle>>> = { RKE2: RKE2_LIFECYCLE, "OKD 3": PLAYBOOK_LIFECYCLE };

export function lifecycleOf({ distro }: Situation): Lifecycle {
  return { ...CLONING, ...OWN_WAYS[distro.name] };
}
