import type { ObservedDistro } from "../observe/host-pool.ts";
import type { Planning } from "../plan/plan.ts";

/** All that is particular to one distribution: its layout, its installer and its own causes. */
export type Distro = ObservedDistro & Planning;
