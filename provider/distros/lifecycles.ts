import { CLONING } from "../installers/cloning/index.ts";
import { PLAYBOOK_LIFECYCLE } from "../installers/playbooks/lifecycle.ts";
import { RKE2_LIFECYCLE } from "../installers/rke2/lifecycle.ts";
import type { Situation } from "../model/cluster-state.ts";
import type { Lifecycle } from "../plan/installer.ts";

/** Where nodes do not come and go by cloning a sibling. Apart from the adapters, since the planner imports those. */
const OWN_WAYS: Readonly<Record<string, Partial<Lifecycle>>> = { RKE2: RKE2_LIFECYCLE, "OKD 3": PLAYBOOK_LIFECYCLE };

export function lifecycleOf({ distro }: Situation): Lifecycle {
  return { ...CLONING, ...OWN_WAYS[distro.name] };
}
